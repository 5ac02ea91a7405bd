"""What the dashboards show, in terms that are the same for every store."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["host", "device", "port", "group"]

MOST_ROWS = 10
# Holds two polls of every node, as a rate needs, even at one a minute.
RECENT = "5m"
HEALTH = ["fine", "warning", "critical", "unknown"]


@dataclass(frozen=True)
class Metric:
    """A counter is shown as its rate a second, times `scale`."""

    scope: Scope
    name: str
    is_counter: bool = False
    scale: int = 1


@dataclass(frozen=True)
class Total:
    """Each metric over time, added up over the fleet."""

    title: str
    unit: str
    metrics: list[Metric]
    description: str


@dataclass(frozen=True)
class Census:
    """How many nodes have each value of `health` now."""

    title: str
    description: str


@dataclass(frozen=True)
class Ranking:
    """The fleet's highest values now, of those in (above, at_most]. Groups add up over nodes."""

    title: str
    unit: str
    metric: Metric
    description: str
    above: int = 0
    at_most: int | None = None


@dataclass(frozen=True)
class Graph:
    """Each metric over time, for each port, device or group of the chosen host."""

    title: str
    unit: str
    metrics: list[Metric]
    description: str = ""


Panel = Total | Census | Ranking | Graph


def gauges(scope: Scope, *names: str) -> list[Metric]:
    return [Metric(scope, name) for name in names]


def rates(*names: str) -> list[Metric]:
    return [Metric("port", name, is_counter=True) for name in names]


def bits(scope: Scope, *names: str) -> list[Metric]:
    return [Metric(scope, name, is_counter=True, scale=8) for name in names]


ROWS: dict[str, list[Panel]] = {
    "The fleet": [
        Total(
            "Total traffic",
            "bps",
            bits("port", "tx_bytes", "rx_bytes"),
            "All ports of all nodes.",
        ),
        Census("Nodes by health", f"A node that has been silent for {RECENT} is not counted."),
        Ranking(
            "Worst ports",
            "health",
            Metric("port", "health"),
            "A port that was never cabled is fine. rdmastat --health on the node gives the cause.",
            at_most=2,
        ),
        Ranking(
            "Worst nodes",
            "health",
            Metric("host", "health"),
            "This includes what no port shows: a missing adapter, PCIe and temperature.",
            at_most=2,
        ),
        Ranking(
            "Nodes without a verdict",
            "health",
            Metric("host", "health"),
            "They have no RDMA device, or cannot read one.",
            above=2,
        ),
        Ranking(
            "Ports with the most timeouts",
            "cps",
            Metric("port", "timeouts", is_counter=True),
            "These are victims: the fault may lie with the peer or the fabric.",
        ),
        Ranking(
            "Ports that pause their switch",
            "pps",
            Metric("port", "tx_pause", is_counter=True),
            "On RoCE, these slow the others down.",
        ),
    ],
    "Top jobs, by $group": [
        Ranking(
            "Sent, exclusive",
            "bps",
            Metric("group", "exclusive_tx_bytes", is_counter=True, scale=8),
            "Sent by the adapters that the job has to itself, on all its nodes.",
        ),
        Ranking(
            "Sent, shared",
            "bps",
            Metric("group", "shared_tx_bytes", is_counter=True, scale=8),
            "Sent by the adapters that the job shares. Any part of this may be the job's.",
        ),
        Ranking("Queue pairs", "none", Metric("group", "qp"), "On all the job's nodes."),
    ],
    "The host $host": [
        Graph("Port health", "health", gauges("port", "health")),
        Graph("Adapter health", "health", gauges("device", "health")),
        Graph("Link speed", "bps", gauges("port", "link_speed_bps")),
        Graph("Traffic", "bps", bits("port", "tx_bytes", "rx_bytes")),
        Graph("Peaks", "bps", gauges("port", "tx_peak_bps", "rx_peak_bps"), "Needs PeakInterval."),
        Graph("Link errors", "cps", rates("link_downs", "symbol_error", "rx_errors")),
        Graph(
            "Transport errors",
            "cps",
            rates("timeouts", "retries_exceeded", "retransmits", "out_of_sequence", "rnr_naks"),
        ),
        Graph("Drops", "pps", rates("tx_drops", "rx_drops")),
        Graph("Congestion marks", "pps", rates("ecn_marked", "cnp_sent", "cnp_handled")),
        Graph("Pause frames", "pps", rates("tx_pause", "rx_pause"), "RoCE only."),
        Graph("Waiting to send", "cps", rates("port_xmit_wait"), "InfiniBand only, in ticks."),
        Graph("Temperature", "celsius", gauges("device", "temperature_celsius")),
        Graph("Jobs' traffic", "bps", bits("group", "exclusive_tx_bytes", "shared_tx_bytes")),
        Graph("Jobs' queue pairs", "none", gauges("group", "qp", "qp_error")),
        Graph("Jobs' use of their memlock limit", "percent", gauges("group", "memlock_percent")),
    ],
}
