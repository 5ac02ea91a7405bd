"""Runs rdmacompare, and writes reports for it as docs/formats.md describes them."""

import json
import subprocess
from typing import Any, Iterable

from support.machine import TIMEOUT, Result
from support.product import BUILD

RDMACOMPARE = BUILD / "rdmacompare"
Json = dict[str, Any]

NOW, HOUR = 1_800_000_000, 3600
BUSY = 10**13  # the bytes that a busy port moves each way in that hour
BOARD = "MT_0000000838"
QUIET = "link_downs symbol_error rx_errors retries_exceeded timeouts tx_pause ecn_marked".split()


class Node:
    """A healthy node's report, to be changed by a test. With `period`, of an hour's job."""

    def __init__(self, host: str, rails: int = 8, period: bool = False, **card: Any) -> None:
        self.period = period
        self.ports: list[Json] = []
        self.devices: list[Json] = []
        self.system: Json = {"kernel": "6.1.0-40", "counters": {}, "gauges": {"health": 0}}
        self.report: Json = {"time": NOW, "host": host, "findings": []}
        if period:
            self.report |= {"since": NOW - HOUR, "blame": {"verdict": "neither"}}
        self.report |= {"ports": self.ports, "devices": self.devices, "system": self.system}
        stem = card.pop("stem", "mlx5_")
        for rail in range(rails):
            self.add_card(f"{stem}{rail}", 16 * (rail + 1), **card)

    def add_card(
        self,
        name: str,
        bus: int,
        board: str = BOARD,
        gbps: int = 400,
        firmware: str = "28.39.1002",
        layer: str = "InfiniBand",
        moved: int = BUSY,
    ) -> None:
        settings = {"link_speed_bps": gbps * 10**9, "mtu": 4096, "gid_index": 3}
        self.ports.append(
            {"device": name, "port": 1, "state": "ACTIVE", "link_layer": layer, "sm_lid": 1}
            | {"pkeys": "0xffff", "counters": {}, "gauges": settings | {"pfc_priorities": 8}}
        )
        self.devices.append(
            {"device": name, "driver": "mlx5_core", "pci": f"0000:{bus:02x}:00.0"}
            | {"firmware": firmware, "board_id": board, "counters": {}}
            | {"gauges": {"pcie_bandwidth_bps": 504 * 10**9}}
        )
        self.count(-1, **dict.fromkeys(QUIET, 0), port_xmit_wait=10**6)
        self.move(-1, moved)

    def remove_card(self, rail: int) -> None:
        """The later devices take the earlier names, as after a boot without that card."""
        names = [device["device"] for device in self.devices]
        del self.ports[rail], self.devices[rail]
        for name, port, device in zip(names, self.ports, self.devices):
            port["device"] = device["device"] = name

    def count(self, rail: int, **counts: int) -> None:
        """Set totals, and with a period also the rises."""
        self.ports[rail]["counters"].update(counts)
        if self.period:
            self.ports[rail].setdefault("rises", {}).update(counts)

    def move(self, rail: int, moved: int) -> None:
        packets = moved // 4096
        self.count(rail, tx_bytes=moved, rx_bytes=moved, tx_pkts=packets, rx_pkts=packets)

    def find(self, rail: int, rule: str, severity: str = "warning", **more: Any) -> None:
        device = self.ports[rail]["device"]
        finding = {"rule": rule, "severity": severity, "device": device, "port": 1}
        self.report["findings"].append(finding | {"text": f"{device}:1 {rule}"} | more)

    def __str__(self) -> str:
        return json.dumps(self.report, separators=(",", ":"))


def cluster(count: int, prefix: str = "gpu", **node: Any) -> list[Node]:
    """Nodes from gpu01 on, so that `cluster(8)[2]` is gpu03."""
    return [Node(f"{prefix}{number:02}", **node) for number in range(1, count + 1)]


def lines(reports: Iterable[object]) -> str:
    return "".join(f"{report}\n" for report in reports)


def rdmacompare(reports: str | Iterable[object], *args: object) -> Result:
    """Give it a text, or reports one a line, on standard input."""
    done = subprocess.run(
        [RDMACOMPARE, *map(str, args)],
        input=(reports if isinstance(reports, str) else lines(reports)).encode(
            errors="surrogateescape"
        ),
        capture_output=True,
        timeout=TIMEOUT,
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def answer(reports: str | Iterable[object], *args: object) -> Json:
    """The JSON answer to input that gives no cause for a message, with a fitting exit status."""
    result = rdmacompare(reports, "-f", "json", *args)
    assert result.stderr == "" and result.stdout.count("\n") == 1
    said: Json = json.loads(result.stdout)
    assert result.status == int(any(said[key] for key in ("suspects", "victims", "differences")))
    return said


def suspects(said: Json) -> list[tuple[str, str | None, str]]:
    return [(one["host"], one.get("device"), one["reason"]) for one in said["suspects"]]


def topics(said: Json) -> list[str]:
    return [remark["topic"] for remark in said["remarks"]]


def is_clean(said: Json) -> bool:
    return said["answer"] == "none" and not any(
        said[key] for key in ("suspects", "victims", "differences", "unknown", "remarks")
    )
