"""A counter's course through a scenario, as each kind of receiver gets it."""

import json
import re
from collections import defaultdict
from typing import Iterator, NamedTuple, Sequence

from support.product import RDMASTAT, Collectd
from support.scenario import Scenario


class Point(NamedTuple):
    """None stands for what the receiver is not told."""

    time: float | None = None
    total: int | None = None
    rate: float | None = None


# A device or a group by name, and one of its counters.
Key = tuple[str, str]
Found = Iterator[tuple[str, str, Point]]

_IDENTIFIER = r"rdma(?:_traffic_by_name)?-(\w+)(?:-1|-device)?[/.]derive-(\w+)"
_PUTVAL = rf'^PUTVAL "?[^/]*/{_IDENTIFIER}"? (?:\S+ )?([\d.]+):(\S+)$'


def _putval(text: str) -> Found:
    for owner, counter, time, total in re.findall(_PUTVAL, text, re.M):
        yield owner, counter, Point(float(time), int(total))


def _stored_rates(text: str) -> Found:
    for owner, counter, _, rate in re.findall(_PUTVAL, text, re.M):
        if "nan" not in rate:
            yield owner, counter, Point(rate=float(rate))


def _graphite(text: str) -> Found:
    for owner, counter, rate in re.findall(rf"\.{_IDENTIFIER} (\S+) ", text):
        yield owner, counter, Point(rate=float(rate))


def _influx(text: str) -> Found:
    line = r"^rdma_(?:port|device|by_name),\S*\b(?:device|name)=(\w+)\S* (\S+) (\d+)$"
    for owner, fields, time in re.findall(line, text, re.M):
        for counter, total in re.findall(r"(\w+)=(\d+)i", fields):
            yield owner, counter, Point(int(time) / 1e9, int(total))


def _prometheus(text: str) -> Found:
    line = r'^rdma_(?:port|device)_(\w+)_total\{device="(\w+)".*\} (\d+)$'
    for counter, owner, total in re.findall(line, text, re.M):
        yield owner, counter, Point(total=int(total))


def _json(text: str) -> Found:
    for report in map(json.loads, text.splitlines()):
        for entity in (e for kind in ("ports", "devices", "groups") for e in report.get(kind, [])):
            time, rates = entity.get("time", report["time"]), entity.get("rates", {})
            owner = entity.get("device") or entity["key"]
            for counter, total in entity.get("counters", {}).items():
                yield owner, counter, Point(time, total, rates.get(counter))


def _table(text: str) -> Found:
    for owner, counter, total, rate in re.findall(r"^(\w+)(?::1)? +(\w+) +(\d+)(.*)", text, re.M):
        yield owner, counter, Point(None, int(total), float(rate) if rate.strip(" -") else None)


_READERS = {
    "plugin": _putval,
    "StoreRates": _stored_rates,  # the plugin, with the rates that collectd derives
    "putval": _putval,
    "graphite": _graphite,
    "influx": _influx,
    "prometheus": _prometheus,
    "json": _json,
    "table": _table,
}


def follow(
    receiver: str, scenario: Scenario, metrics: Sequence[str] = (), slow_interval: float = 0
) -> dict[Key, list[Point]]:
    """Plays the scenario with a poll each second. The table needs `metrics` to show totals."""
    if receiver in ("plugin", "StoreRates"):
        config = "\n".join(["Deadline 0.5", 'GroupBy "name"', *(f'Metric "{m}"' for m in metrics)])
        config += f"\nSlowInterval {slow_interval}" * bool(slow_interval)
        extra = "<Plugin csv>\nStoreRates true\n</Plugin>" * (receiver == "StoreRates")
        text = Collectd(scenario, config, interval=1, extra=extra).process.wait().stderr
    else:
        flags = ["-f", receiver, "-g", "name", *(f"--metric={name}" for name in metrics)]
        flags += [f"--slow-interval={slow_interval}"] * bool(slow_interval)
        text = scenario.start([RDMASTAT, "--deadline", 0.5, *flags, 1]).wait().stdout
    tracks = defaultdict(list)
    for owner, counter, point in _READERS[receiver](text):
        tracks[owner, counter].append(point)
    return tracks


def told_rates(track: list[Point]) -> list[float]:
    return [point.rate for point in track if point.rate is not None]


def derived_rates(track: list[Point]) -> list[float]:
    """As a store works them out, from totals and their times."""
    pairs = [(p.time, p.total) for p in track if p.time is not None and p.total is not None]
    return [(new[1] - old[1]) / (new[0] - old[0]) for old, new in zip(pairs, pairs[1:])]


def rates(track: list[Point]) -> list[float]:
    """What the user sees: the rates that the receiver is told, or else those that it derives."""
    return told_rates(track) or derived_rates(track)
