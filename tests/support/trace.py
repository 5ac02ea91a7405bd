"""Reads Trace Event JSON, and holds it to the rules of the format that concern our events."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

REQUIRED = {"ph": str, "name": str, "pid": int, "tid": int, "ts": int}
BY_PHASE: dict[str, dict[str, type]] = {
    "M": {"args": dict},
    "C": {"args": dict},
    "i": {"s": str},
    "b": {"cat": str, "id": str},
    "e": {"cat": str, "id": str},
}


@dataclass
class Span:
    name: str
    begin: float
    end: float


class Trace:
    """Times are in seconds since the epoch, and tracks are named as Perfetto names them."""

    def __init__(self, text: str) -> None:
        events = json.loads(text, parse_constant=self._refuse)
        assert isinstance(events, list) and events
        self.processes: dict[int, str] = {}
        self.tracks: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        self.instants: list[tuple[str, str, float]] = []  # the process, the text and the time
        self.spans: list[Span] = []
        self._open: dict[tuple[str, str], dict[str, Any]] = {}
        for event in events:
            for key, kind in (REQUIRED | BY_PHASE[event["ph"]]).items():
                assert isinstance(event[key], kind), event
            assert 0 < event["pid"] < 1 << 31 and event["ts"] < 1 << 53, event
            self._take(event, event["ts"] / 1e6)
        assert not self._open, "spans were left open"

    @staticmethod
    def _refuse(constant: str) -> None:
        raise AssertionError(f"{constant} is not JSON")

    def _take(self, event: dict[str, Any], time: float) -> None:
        if event["ph"] == "M":
            assert event["name"] == "process_name"
            self.processes[event["pid"]] = event["args"]["name"]
        process = self.processes[event["pid"]]
        if event["ph"] == "C":
            ((unit, value),) = event["args"].items()
            track = self.tracks[process, f"{event['name']} {unit}"]
            assert isinstance(value, (int, float)) and (not track or track[-1][0] <= time), event
            track.append((time, value))
        elif event["ph"] == "i":
            assert event["s"] in "gpt"
            self.instants.append((process, event["name"], time))
        elif event["ph"] == "b":
            assert self._open.setdefault((event["cat"], event["id"]), event) is event
        elif event["ph"] == "e":
            begin = self._open.pop((event["cat"], event["id"]))
            assert begin["name"] == event["name"] and begin["ts"] <= event["ts"]
            self.spans.append(Span(event["name"], begin["ts"] / 1e6, time))

    def names(self, process: str) -> set[str]:
        return {name for owner, name in self.tracks if owner == process}

    def area(self, process: str, name: str) -> float:
        """What lies under a track as a viewer draws it: each value holds until the next."""
        assert (process, name) in self.tracks
        track = self.tracks[process, name]
        return sum((end - begin) * value for (begin, value), (end, _) in zip(track, track[1:]))
