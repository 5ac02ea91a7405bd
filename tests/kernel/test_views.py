"""--top and -f trace, with stand-in adapters and real owners."""

import re
from pathlib import Path

import pytest

from support.machine import eventually
from support.owners import Verbs, in_job
from support.product import PATIENT, RDMASTAT
from support.standin import GBPS, Adapter
from support.tmux import Terminal
from support.trace import Trace

pytestmark = pytest.mark.kernel("6.12")

TRACE = [RDMASTAT, "-f", "trace", "--hostname", "node1", *PATIENT]


def now(guest):
    return float(guest.run(["date", "+%s.%N"]).stdout)


def test_a_tick_reads_only_the_bytes_and_packets(guest, standins):
    standins.add(Adapter("a0", pma={}, hw={"np_cnp_sent": 0}))
    before = standins.tallies()["a0"]
    began = now(guest)

    guest.run([*TRACE, "-d", "a0", "10ms", 200])

    slow_polls, commands = now(guest) - began + 2, standins.tallies()["a0"]
    assert commands["pma_ext"] - before["pma_ext"] == 4 * 201
    for kind, each in ("hw", 1), ("query", 2), ("pma", 8):
        assert 0 < commands[kind] - before[kind] <= each * slow_polls + 2


def test_jobs_are_spans_and_a_hung_adapter_does_not_keep_the_trace_open(guest, standins):
    standins.add(Adapter("a0", pma={}))
    standins.do("a0:1 rate port_xmit_data 250000000")
    recorder = guest.start([*TRACE, "100ms"])
    recorder.stdout.until("port_xmit_wait")

    def start_job(number):
        owner = Verbs(guest, "open rxe0", "qp 1", under=in_job(guest, number))
        recorder.stdout.until(f'"b".*"job {number}"')
        return owner

    began = now(guest)
    owners = start_job(815), start_job(816)
    first_ends = now(guest)
    owners[0].exit()
    recorder.stdout.until('"e".*"job 815"')
    standins.do("a0 hang all")
    eventually(lambda: standins.tallies()["a0"]["waiting"], "a poll to hang")
    stopped = now(guest)
    recorder.signal(15)
    trace = Trace(recorder.stdout.wait_for_end())
    standins.do("a0 hang none")
    owners[1].exit()

    first, second = trace.spans
    assert (first.name, second.name) == ("job 815", "job 816") and recorder.wait().status == 0
    assert began - 1 < first.begin < second.begin < first_ends < first.end + 1
    assert first.end < stopped < second.end
    track = trace.tracks["node1 a0:1", "tx_bytes Gb/s"]
    seconds = track[-1][0] - track[0][0]
    assert trace.area("node1 a0:1", "tx_bytes Gb/s") / seconds == pytest.approx(8, rel=0.2)


def test_top_has_the_verdict_then_sick_ports_then_owners_by_traffic(guest, standins, add_hooked):
    quiet, _, loud = add_hooked(), add_hooked(), add_hooked()
    for _ in range(10):
        Verbs(guest, "open rxe0", "qp 3")
    second = Verbs(guest, "open hook0", "qp 2", "open hook1", "qp 2")
    first = Verbs(guest, "open hook2", "qp 1")
    standins.add(*(Adapter(f"mlx5_{n}", hw={"tx_bytes": 0}) for n in range(32)))
    standins.do("mlx5_30:1 rate tx_bytes 9000000000")
    for device, amount in (loud, 90_000_000), (quiet, 1000):
        guest.start(f"while sleep 0.2; do echo 0 sent_bytes {amount} >{device.folder}/count; done")
    guest.run(
        "mkdir -p /dev/pts /run/top && { mountpoint -q /dev/pts || mount -t devpts none /dev/pts; }"
    )
    terminal = Terminal(guest, Path("/run/top"), 80, 24)
    terminal.run(RDMASTAT, "--top", *PATIENT)
    terminal.until(lambda screen: screen[1].startswith("RDMA OK"))

    standins.do(f"mlx5_7:1 speed {GBPS[40]}")

    expected = [
        r"RDMA CRITICAL: mlx5_7:1 40G, was 100G\n\nPORT .*\nmlx5_7:1 +ACTIVE +40G .*",
        r"  ! critical: mlx5_7:1 40G, was 100G\nmlx5_30:1 .*(\n.+)*",
        r"\d+ of 36 ports not shown\n\n *PID .*",
        rf" *{first.pid} .* hook2 .*(\n  [a-z].*)*",
        rf" *{second.pid} .* hook\[0-1\] ",
    ]
    for columns, lines in (80, 24), (120, 40):
        terminal.resize(columns, lines)
        screen = terminal.until(
            lambda screen: re.search("\n".join(expected), "\n".join(screen))
            and all(screen[lines - 4 : lines - 1 : 2])
            and len(screen) == lines
        )
        assert max(map(len, screen)) <= columns
        assert re.search(r"\n\d+ of 13 processes not shown\nrdmastat: ", "\n".join(screen))
