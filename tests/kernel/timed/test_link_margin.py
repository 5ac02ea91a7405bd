"""The bit error rate of a RoCE link, which needs a clock that the host's load does not move."""

import json

import pytest

from support.either import both_front_ends
from support.product import RDMASTAT
from support.scenario import Scenario
from support.scripts import play
from support.standin import Bnxt, Roce

pytestmark = pytest.mark.kernel("6.12")


def rates_of(polls, device):
    return [poll.get(f"rdma_port-{device}-1/gauge-raw_ber") for poll in polls]


def near(rate):
    return pytest.approx(rate, rel=0.03, abs=0)


@both_front_ends
def test_raw_ber_is_that_of_the_last_slow_period(guest, standins, front_end):
    standins.add(Roce("a0", "p0"), Bnxt("b0", "p1"), Roce("no_fec", "p2", "0000:09:00.0"))
    standins.do("a0:1 rate rx_corrected_bits_phy 200000", "b0:1 rate rx_corrected_bits 8000000")
    script = "sleep 6.5; echo a0:1 rate rx_corrected_bits_phy 4000000 > /proc/standin; sleep 9"

    _, polls, _ = play(front_end, guest, script, slow_interval=5, preset="lean")

    assert rates_of(polls, "a0")[:10] == [None] + [near(1e-6)] * 9
    assert rates_of(polls, "a0")[10:15] == [pytest.approx(1.43e-5, rel=0.1)] * 5
    assert rates_of(polls, "b0")[1:15] == [near(2e-5)] * 14
    assert set(rates_of(polls, "no_fec")) == {None}


@pytest.mark.parametrize(
    "change",
    [
        "echo 0 > /sys/class/net/p0/carrier; echo 1 > /sys/class/net/p0/carrier",
        "echo a0:1 forget rx_out_of_buffer > /proc/standin",
    ],
    ids=["flap", "other-statistics"],
)
def test_a_change_leaves_no_gap(guest, standins, change):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 rate rx_corrected_bits_phy 200000")

    _, polls, _ = play("poller", guest, f"sleep 2.5; {change}; sleep 5", slow_interval=5)

    assert rates_of(polls, "a0") == [None] + [near(1e-6)] * 7
    assert all("rdma_port-a0-1/gauge-rx_paused_percent" in poll for poll in polls[1:])


def test_on_a_bond_it_is_the_worst_member_s(guest, standins):
    standins.add_bond("b0")
    standins.do("b0:1 rate rx_corrected_bits_phy 200000", "p1:1 rate rx_corrected_bits_phy 600000")

    assert rates_of(play("poller", guest, "sleep 1.5")[1], "b0") == [None, near(3e-6)]


@pytest.mark.parametrize("format", ["json", "influx", "prometheus", "putval", "graphite", "table"])
def test_a_tiny_rate_survives_in_each_format(guest, standins, format):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 rate rx_corrected_bits_phy 500")
    command = [RDMASTAT, "-f", format, "-m", "raw_ber", 1]

    assert "e-9" in Scenario(guest, "sleep 1.5").start(command).wait().stdout


def test_single_runs_take_it_from_their_record(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 rate rx_corrected_bits_phy 4000000")
    run = f"{RDMASTAT} -f json --since {guest.folder()}/record"

    lines = guest.run(f"{run}; sleep 60; {run}").stdout.splitlines()

    gauges = [json.loads(line)["ports"][0]["gauges"] for line in lines]
    assert [each.get("raw_ber") for each in gauges] == [None, near(2e-5)]
