"""The row of rdmacompare. It needs no device, so it runs on this host and counts CPU time."""

import os
import subprocess
import tempfile
from pathlib import Path

from bench.rows import LINEAR, MIB, PORTS, Figure, Figures
from bench.scene import HARDWARE_COUNTERS, Bench
from support.cards import Card
from support.comparison import RDMACOMPARE
from support.product import PATIENT, RDMASTAT
from support.tree import Tree, write

REPORTS = 10_000
RUNS = 3
STANDARD_COUNTERS = """
    port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets port_xmit_wait
    unicast_xmit_packets unicast_rcv_packets multicast_xmit_packets multicast_rcv_packets
""".split()


def job_report(folder: Path) -> str:
    """What the real poller says of 8 busy ports after a job, as the host HOST."""
    tree = Tree(folder / "tree")
    cards = [Card(tree, f"mlx5_{rail}", rail + 1) for rail in range(PORTS)]
    command = [RDMASTAT, "-f", "json", "--root", tree.root, "--since", folder / "record"]
    command += ["--hostname", "HOST", *PATIENT]
    for total in 123_456_789_012, 987_654_321_098:
        for card in cards:
            card.count(**dict.fromkeys(STANDARD_COUNTERS, total))
            write(card.port / "hw_counters", dict.fromkeys(HARDWARE_COUNTERS, 0))
        report = subprocess.check_output([*map(str, command)], text=True)
    return report


def cost_of(*command: object) -> tuple[float, int]:
    """The least CPU seconds of several runs, and the peak resident bytes."""
    seconds = []
    for _ in range(RUNS):
        with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        seconds.append(usage.ru_utime + usage.ru_stime)
    return min(seconds), usage.ru_maxrss * 1024


def compare(bench: Bench | None = None) -> Figures:
    """rdmacompare on 10,000 reports of 8 ports, beside jq empty, in CPU time on this host"""
    with tempfile.TemporaryDirectory() as folder:
        report, reports = job_report(Path(folder)), Path(folder) / "reports"
        costs = {}
        for count in REPORTS // 10, REPORTS:
            with reports.open("w") as file:
                file.writelines(report.replace("HOST", f"gpu{n:05}") for n in range(count))
            costs[count] = cost_of(RDMACOMPARE, reports)
        jq_seconds, _ = cost_of("jq", "empty", reports)
    seconds, resident_bytes = costs[REPORTS]
    yield Figure("input", len(report) * REPORTS / MIB, "MiB")
    yield Figure("jq empty", jq_seconds, "s")
    yield Figure("rdmacompare", seconds, "s")
    yield Figure("  compared", seconds / jq_seconds, "x jq", 0.5)
    yield Figure("  resident memory", resident_bytes / MIB, "MiB", 100)
    yield Figure("  each report", seconds / costs[REPORTS // 10][0] / 10, "x that of 1,000", LINEAR)
