"""Steps of the clock, a suspended process and very long intervals give no spike and no rush."""

import json
import signal
import time
from itertools import pairwise

import pytest

from support.guest import Guest
from support.product import Collectd, Poller, rdmastat
from support.standin import GBPS, Adapter, StandIns

BYTES_PER_SECOND = 5 * 10**9  # a tenth of the link
INTERVAL = 0.25


def add_busy_adapter(standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 0}))
    standins.do(f"a0:1 speed {GBPS[400]}", f"a0:1 rate tx_bytes {BYTES_PER_SECOND}")


def assert_steady(totals, percentages):
    """The counter follows the kernel's steady clock, so it tells when each poll really was.

    The bounds leave room for a busy machine: the faults in question are ten times as large.
    """
    gaps = [(b - a) / BYTES_PER_SECOND for a, b in pairwise(totals)]
    assert all(sum(gaps[i : i + 4]) > INTERVAL for i in range(len(gaps) - 3)), gaps
    settled = [percent for gap, percent in zip(gaps, percentages[1:]) if gap > INTERVAL / 2]
    assert settled and all(2 < percent < 50 for percent in settled), percentages


def assert_poller_is_steady(poller):
    for _ in range(6):
        poller.next()
    ports = [result.port("a0") for result in poller.history]
    assert_steady(
        [port["counters"]["tx_bytes"] for port in ports],
        [port["gauges"].get("tx_percent") for port in ports],
    )


@pytest.fixture
def step_clock(guest):
    steps = []

    def step(hours):
        guest.run(["date", "-s", f"{hours} hours"])
        steps.append(hours)

    yield step
    step(-sum(steps))


@pytest.mark.parametrize("hours", [1, -1])
def test_the_poller_rides_out_a_clock_step(guest, standins, step_clock, hours):
    add_busy_adapter(standins)
    with Poller(guest, "-d", "a0", interval=INTERVAL) as poller:
        start = poller.next().time
        step_clock(hours)
        poller.until(lambda result: (result.time - start) / hours > 3000)
        assert_poller_is_steady(poller)


def test_so_does_the_plugin(guest, standins, step_clock):
    """Forwards only: after a step back, collectd itself waits for the time it had planned."""
    add_busy_adapter(standins)
    with Collectd(guest, 'Device "a0"', interval=INTERVAL) as collectd:
        start = collectd.next().time
        step_clock(1)
        collectd.until(lambda values: values.time - start > 3000)
        for _ in range(6):
            collectd.next()
    assert_steady(
        [values["rdma-a0-1/derive-tx_bytes"] for values in collectd.history],
        [values.get("rdma_port-a0-1/gauge-tx_percent") for values in collectd.history],
    )


def test_a_suspended_poller_does_not_catch_up(guest, standins):
    add_busy_adapter(standins)
    with Poller(guest, "-d", "a0", interval=INTERVAL) as poller:
        start = poller.next().time
        poller.process.signal(signal.SIGSTOP)
        time.sleep(10 * INTERVAL)
        poller.process.signal(signal.SIGCONT)
        poller.until(lambda result: result.time - start > 9 * INTERVAL)
        assert_poller_is_steady(poller)


@pytest.mark.kernel("6.12")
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
