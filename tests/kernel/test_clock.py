"""Steps of the clock, a suspended process and very long intervals give no spike and no rush."""

import json
import signal
import time
from itertools import pairwise

import pytest

from support.either import both_front_ends, start
from support.guest import Guest
from support.product import rdmastat
from support.standin import GBPS, Adapter, StandIns

# Schedules and rates do not depend on the kernel.
pytestmark = pytest.mark.kernel("6.12")

BYTES_PER_SECOND = 5 * 10**9  # a tenth of the link
INTERVAL = 0.5


def add_busy_adapter(standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 0}))
    standins.do(f"a0:1 speed {GBPS[400]}", f"a0:1 rate tx_bytes {BYTES_PER_SECOND}")


def assert_steady(watcher):
    """The counter follows the kernel's steady clock, so it tells when each poll really was.

    The bounds leave room for a busy machine: the faults in question are ten times as large.
    """
    for _ in range(4):
        watcher.next()
    totals = [poll["rdma-a0-1/derive-tx_bytes"] for poll in watcher.history]
    gaps = [(b - a) / BYTES_PER_SECOND for a, b in pairwise(totals)]
    percentages = [poll["rdma_port-a0-1/gauge-tx_percent"] for poll in watcher.history[1:]]
    assert min(gaps) > INTERVAL / 8, gaps
    assert all(sum(gaps[i : i + 4]) > INTERVAL for i in range(len(gaps) - 3)), gaps
    assert all(2 < percent < 50 for percent in percentages), percentages


@pytest.fixture
def step_clock(guest):
    steps = []

    def step(hours):
        guest.run(["date", "-s", f"{hours} hours"])
        steps.append(hours)

    yield step
    step(-sum(steps))


# After a step back, collectd itself waits for the time that it had planned.
@pytest.mark.parametrize("front_end, hours", [("poller", 1), ("poller", -1), ("plugin", 1)])
def test_a_clock_step(guest, standins, step_clock, front_end, hours):
    add_busy_adapter(standins)
    with start(front_end, guest, INTERVAL, device="a0") as watcher:
        began = watcher.next().time
        step_clock(hours)
        watcher.until(lambda poll: (poll.time - began) / hours > 3000)
        assert_steady(watcher)


@both_front_ends
def test_a_suspended_process_does_not_catch_up(guest, standins, front_end):
    add_busy_adapter(standins)
    with start(front_end, guest, INTERVAL, device="a0") as watcher:
        began = watcher.next().time
        watcher.process.signal(signal.SIGSTOP)
        time.sleep(5 * INTERVAL)
        watcher.process.signal(signal.SIGCONT)
        watcher.until(lambda poll: poll.time - began > 4 * INTERVAL)
        assert_steady(watcher)


def test_an_interval_of_an_hour(guest):
    """The clock of a guest that counts instructions leaps over idle time."""
    with Guest(guest.kernel.version, icount=True, memory_mib=512) as leaping:
        add_busy_adapter(StandIns(leaping))
        lines = rdmastat(leaping, "-f", "json", "-d", "a0", "60m", 2).stdout.splitlines()
    first, second = map(json.loads, lines)
    assert second["time"] - first["time"] == pytest.approx(3600, abs=1)
    (port,) = second["ports"]
    assert port["rates"]["tx_bytes"] == pytest.approx(BYTES_PER_SECOND, rel=1e-4)
    assert port["gauges"]["tx_percent"] == pytest.approx(10, rel=1e-3)
