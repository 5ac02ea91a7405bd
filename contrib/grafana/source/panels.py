"""What the dashboards show, in terms that are the same for every store."""

from dataclasses import dataclass
from typing import Literal

# A group is one of the chosen GroupBy, and a job is the chosen one.
Scope = Literal["host", "device", "port", "group", "job"]

MOST_ROWS = 10
MOST_ROWS_OF_A_LIST = 100
# Holds two polls of every node, as a rate needs, even at one a minute.
RECENT = "5m"
HEALTH = ["fine", "warning", "critical", "unknown"]
# An hour short of 30 days, past which Debian's carbon answers from its coarsest archive.
MONTH = "719h"
# What a job's node scores for each value of `health` that it has had. Each outweighs all that are
# milder together, and the idle rails too, which score 1 each.
HEALTH_POINTS = {"critical": 4000, "unknown": 2000, "warning": 1000}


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
class Findings:
    """The fleet's findings now, each with its rule and its subject."""

    title: str
    description: str


@dataclass(frozen=True)
class Versions:
    """How many of the fleet's devices have each firmware now."""

    title: str
    description: str


@dataclass(frozen=True)
class Offenders:
    """Ports by their points over a MONTH. On each day, a rule scores its weight times its severity.

    Findings are scored, and not the counters behind them, because only a port in trouble has
    series of findings. A month of every port's counters is more than a store can read for a panel.
    """

    title: str
    weights: dict[str, int]
    description: str


@dataclass(frozen=True)
class JobNodes:
    """The chosen job's nodes, by HEALTH_POINTS plus the mean number of their idle rails."""

    title: str
    description: str


@dataclass(frozen=True)
class JobRates:
    """The chosen job's nodes, by the mean rate of a counter."""

    title: str
    unit: str
    counter: str
    description: str


@dataclass(frozen=True)
class Graph:
    """Each metric over time, for each port, device or group of the chosen host."""

    title: str
    unit: str
    metrics: list[Metric]
    description: str = ""


Table = Ranking | Findings | Versions | Offenders | JobNodes | JobRates
Panel = Total | Census | Graph | Table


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
        Findings("Findings", "What is wrong now. docs/health.md explains each rule."),
        Offenders(
            "Links to replace",
            {"flapping": 5, "link_errors": 5, "margin": 1},
            "Points over 30 days. Each day counts 5 for flaps and 5 for link errors, twice that if"
            " they were critical, and 1 for a thin margin.",
        ),
        Versions(
            "Firmware versions", 'Under collectd with the lean preset, add Metric "firmware_*".'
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
    "The job $job": [
        JobNodes("Its nodes, the worst first", "By their worst state in the dashboard's period."),
        JobRates(
            "Pauses that its nodes sent",
            "pps",
            "device_tx_pause",
            "A node far above the others cannot keep up, and slows them all.",
        ),
        JobRates(
            "Congestion marks at its nodes",
            "pps",
            "device_ecn_marked",
            "A node far above the others is behind a congested link.",
        ),
        JobRates(
            "Waits of its nodes",
            "cps",
            "device_xmit_wait",
            "InfiniBand only, in ticks. Healthy nodes differ tenfold.",
        ),
        JobRates(
            "Timeouts of its nodes",
            "cps",
            "device_timeouts",
            "These are victims: the fault may lie with the peer or the fabric.",
        ),
    ],
    "The host $host": [
        Graph("Port health", "health", gauges("port", "health")),
        Graph("Adapter health", "health", gauges("device", "health")),
        Graph("Link speed", "bps", gauges("port", "link_speed_bps")),
        Graph("Traffic", "bps", bits("port", "tx_bytes", "rx_bytes")),
        Graph("Peaks", "bps", gauges("port", "tx_peak_bps", "rx_peak_bps"), "Needs PeakInterval."),
        Graph(
            "Link errors",
            "cps",
            rates("link_downs", "symbol_error", "rx_errors", "fec_uncorrected"),
        ),
        Graph("Bit error rate before FEC", "sci", gauges("port", "raw_ber"), "RoCE only."),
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
