"""What a poll costs the adapter, and that saving commands hides nothing."""

import re

import pytest

from support.either import both_front_ends
from support.owners import Verbs
from support.product import RDMASTAT
from support.scenario import Scenario
from support.scripts import play, queries
from support.standin import DOWN, ACTIVE, FIRMWARE, GBPS, InfiniBand, Roce, Switchdev
from support.tracks import follow, rates

pytestmark = pytest.mark.kernel("6.12")

GIGA = 10**9


def charged(what="firmware"):
    return (
        f"""$(sed 's/.* {what}=//; s/ .*//' {FIRMWARE} | awk '{{ n += $1 }} END {{ print n }}')"""
    )


def speeds(polls):
    return [poll.get("rdma_port-a0-1/gauge-link_speed_bps") for poll in polls]


def downs(polls):
    return [poll.get("rdma-a0-1/derive-link_downs") for poll in polls]


def states(polls):
    return [poll.get("rdma_port-a0-1/gauge-state") for poll in polls]


def set_off(*commands):
    return "printf 'a0:1 %s\\n' " + " ".join(f"'{c}'" for c in commands) + " > /proc/standin"


def carrying(standins, card, *more):
    """Adds the card, with traffic that keeps these counters moving too."""
    traffic = "xmit_data rcv_data xmit_packets rcv_packets".split()
    names = [f"port_{name}" for name in traffic] + ["unicast_xmit_packets", "unicast_rcv_packets"]
    standins.add(card)
    standins.do(*(f"a0:1 rate {name} 100000" for name in [*names, *more]))


CORRECTING = ["rx_corrected_bits_phy"]
PAUSED = [*CORRECTING, "rx_pause_ctrl_phy", "rx_prio3_pause", "rx_prio3_pause_duration"]
LEAN = {"preset": "lean"}


@pytest.mark.parametrize(
    "card, moving, options, most, under_rtnl",
    [
        (InfiniBand("a0"), ["port_xmit_wait"], {}, 16, 0),
        (InfiniBand("a0"), ["port_xmit_wait"], LEAN, 12, 0),
        (InfiniBand("a0"), ["port_xmit_wait", "local_ack_timeout_err"], {}, 20, 0),
        (Roce("a0", "p0"), CORRECTING, {}, 26, 14),
        (Roce("a0", "p0"), PAUSED, {}, 56, 42),
        (Roce("a0", "p0"), PAUSED, LEAN, 19, 10),
        (Switchdev("a0", 300, vfs=7), [], {}, 150, 14),
    ],
    ids=[
        "infiniband",
        "infiniband-lean",
        "infiniband-errors",
        "roce",
        "roce-paused",
        "roce-lean",
        "switchdev",
    ],
)
def test_firmware_commands_of_a_poll(guest, standins, card, moving, options, most, under_rtnl):
    carrying(standins, card, *moving)
    standins.do("a0 sensors")

    def look(name):
        return f"look {name} {charged()}; look {name}_rtnl {charged('rtnl')}"

    script = f"sleep 35; {look('before')}; sleep 300; {look('after')}"

    _, _, looks = play("poller", guest, script, interval=10, **options)

    assert looks["after"].polls - looks["before"].polls == 30
    assert most / 3 < (looks["after"].number - looks["before"].number) / 30 <= most
    assert (looks["after_rtnl"].number - looks["before_rtnl"].number) / 30 <= under_rtnl


def test_slow_reads_take_rtnl_in_different_polls(guest, standins):
    standins.add(*(Roce(f"a{i}", f"p{i}", f"0000:0{i}:00.0") for i in range(4)))
    script = f"sleep 1.5; for n in $(seq 0 10); do look $n {charged('rtnl')}; sleep 1; done"

    _, _, looks = play("poller", guest, script, slow_interval=5)

    totals = [look.number for look in looks.values()]
    each_poll = [after - before for before, after in zip(totals, totals[1:])]
    assert sum(commands > 39 for commands in each_poll) == 8 and max(each_poll) < 2 * 39


@both_front_ends
@pytest.mark.parametrize("sign, polls_late", [("link_downed", 0), ("link_error_recovery", 1)])
def test_a_retrain_between_two_polls_shows(guest, standins, front_end, sign, polls_late):
    carrying(standins, InfiniBand("a0"))
    retrain = set_off(f"speed {GBPS[40]}", f"pma {sign} 1")

    _, polls, looks = play(front_end, guest, f"sleep 3.5; {retrain}; look retrained; sleep 3")

    before = looks["retrained"].polls
    assert speeds(polls)[:before] == [100 * GIGA] * before
    assert speeds(polls)[before + polls_late] == 40 * GIGA


def test_a_link_whose_counters_are_saturated_has_its_rate_read_on_each_poll(guest, standins):
    standins.add(InfiniBand("a0"))
    standins.do("a0:1 pma link_downed 255")
    script = f"sleep 2.5; echo a0:1 speed {GBPS[40]} > /proc/standin; sleep 1"

    assert speeds(play("poller", guest, script)[1]) == [100 * GIGA] * 3 + [40 * GIGA]


@pytest.mark.parametrize(
    "card, failure",
    [
        (InfiniBand("a0"), set_off(f"state {DOWN}", "pma link_downed 1")),
        (Roce("a0", "p0"), "echo 0 > /sys/class/net/p0/carrier"),
        (Roce("a0", "p0"), "ip link set p0 down"),
    ],
    ids=["infiniband", "carrier", "set-down"],
)
def test_a_link_that_fails_shows_at_the_next_poll_though_packets_came(
    guest, standins, card, failure
):
    carrying(standins, card)

    _, polls, _ = play("poller", guest, f"sleep 4.5; {failure}; sleep 1")

    assert states(polls) == [4] * 5 + [1]


def test_a_port_that_stops_being_active_without_losing_its_link_shows_within_two(guest, standins):
    carrying(standins, InfiniBand("a0"))
    script = f"sleep 4.5; {set_off('state 2 5', 'rate port_rcv_packets 0')}; sleep 2"

    assert states(play("poller", guest, script)[1]) == [4] * 6 + [2]


@pytest.mark.parametrize("is_seen_down", [True, False])
def test_the_errors_of_training_are_dated_to_the_flap(guest, standins, is_seen_down):
    carrying(standins, InfiniBand("a0"))
    errors = "local_link_integrity_errors", "port_xmit_discards"
    script = f"""
        sleep 2.5; {set_off("pma link_downed 1")}
        sleep 1; {set_off(f"state {DOWN}", "pma link_downed 2")}; sleep {int(is_seen_down)}
        {set_off(*(f"pma {name} 9" for name in errors), f"state {ACTIVE}")}; sleep 8
    """

    _, polls, _ = play("poller", guest, script, slow_interval=8)

    assert [polls[4 + is_seen_down][f"rdma-a0-1/derive-{name}"] for name in errors] == [9, 9]
    assert polls[-1]["rdma_port-a0-1/gauge-health_flapping"] == 1
    assert not any("rdma_port-a0-1/gauge-health_link_errors" in poll for poll in polls)


def test_a_flap_on_ethernet_shows_at_the_next_poll(guest, standins):
    carrying(standins, Roce("a0", "p0"))
    script = """
        sleep 3.5; echo 0 > /sys/class/net/p0/carrier
        printf 'a0:1 mbps 100000\\na0:1 ethtool link_down_events_phy 1\\n' > /proc/standin
        echo 1 > /sys/class/net/p0/carrier; sleep 1
    """

    _, polls, _ = play("poller", guest, script)

    assert speeds(polls) == [200 * GIGA] * 4 + [100 * GIGA]
    assert downs(polls) == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("receiver", ["plugin", "StoreRates", "influx", "graphite", "json"])
def test_counters_that_keep_moving_have_true_rates_in_each_poll(guest, standins, receiver):
    carrying(standins, Roce("a0", "p0"), "port_xmit_wait", "rx_corrected_bits_phy")
    script = f"sleep 3.5; {set_off('rate rx_pause_ctrl_phy 100000')}; sleep 6"

    tracks = follow(receiver, Scenario(guest, script))

    for name in "port_xmit_wait", "fec_corrected_bits":
        assert rates(tracks["a0", name]) == pytest.approx([10**5] * 9, rel=0.03)
    assert rates(tracks["a0", "rx_pause"])[4:] == pytest.approx([10**5] * 5, rel=0.03)
    assert rates(tracks["a0", "VL15_dropped"]) == [0] * 9


@pytest.mark.parametrize(
    "card, source, name",
    [
        (InfiniBand("a0"), "port_xmit_discards", "tx_drops"),
        (Roce("a0", "p0"), "rx_crc_errors_phy", "rx_errors"),
    ],
    ids=["infiniband", "roce"],
)
def test_a_quiet_counter_s_first_rise_is_a_minute_late_at_most(guest, standins, card, source, name):
    carrying(standins, card)
    script = f"sleep 65; {set_off(f'rate {source} 1')}; sleep 90"

    _, polls, _ = play("poller", guest, script, interval=10)

    totals = [poll[f"rdma-a0-1/derive-{name}"] for poll in polls]
    assert totals[:12] == [0] * 12
    assert totals[12:] == pytest.approx([55, 65, 75, 85], abs=1)
    assert all(poll.keys() >= polls[1].keys() for poll in polls[2:])


@pytest.mark.parametrize(
    "card, source, sign, name",
    [
        (InfiniBand("a0"), "port_xmit_discards", "add packet_seq_err 1", "tx_drops"),
        (InfiniBand("a0"), "VL15_dropped", "add symbol_error 1", "VL15_dropped"),
        (Roce("a0", "p0"), "rx_crc_errors_phy", "add out_of_sequence 1", "rx_errors"),
        (Roce("a0", "p0"), "rx_crc_errors_phy", "fec uncorrectable_blocks 1", "rx_errors"),
        (Roce("a0", "p0"), "rx_prio3_pause", "add rx_pause_ctrl_phy 7", "rx_pause_prio3"),
    ],
    ids=["lost-packet", "bad-symbol", "lost-frame", "lost-block", "pause"],
)
def test_what_is_read_anyway_wakes_a_quiet_counter(guest, standins, card, source, sign, name):
    carrying(standins, card, *CORRECTING * isinstance(card, Roce))

    _, polls, _ = play("poller", guest, f"sleep 3.5; {set_off(f'add {source} 7', sign)}; sleep 1")

    assert [poll[f"rdma-a0-1/derive-{name}"] for poll in polls] == [0, 0, 0, 0, 7]


@pytest.mark.parametrize(
    "trace, polls_late",
    [(["pma port_xmit_wait 0"], 0), (["add local_ack_timeout_err 1"], 0), ([], 15)],
    ids=["a-counter-fell", "a-packet-was-lost", "no-trace"],
)
def test_a_retrain_that_a_clear_has_hidden_shows(guest, standins, trace, polls_late):
    carrying(standins, InfiniBand("a0"), "port_xmit_wait")
    retrain = set_off(f"speed {GBPS[40]}", *trace)

    _, polls, _ = play("poller", guest, f"sleep 4.5; {retrain}; sleep 18", slow_interval=2)

    assert speeds(polls).index(40 * GIGA) == 5 + polls_late


@pytest.mark.parametrize("is_first_sign", [True, False], ids=["first-sign", "further-sign"])
@pytest.mark.parametrize(
    "name, signs, options, seconds",
    [
        ("symbol_error", [], {}, 10),
        ("port_rcv_errors", [], {}, 30),
        ("port_rcv_errors", ["add symbol_error 1"], {}, 10),
        ("port_rcv_errors", ["add out_of_sequence 1"], {}, 10),
        ("symbol_error", ["add out_of_sequence 1"], LEAN, 10),
    ],
    ids=["symbols", "packets", "packets-by-symbols", "packets-by-loss", "lean-by-loss"],
)
def test_damage_is_seen_before_another_program_clears_it(
    guest, standins, name, signs, options, seconds, is_first_sign
):
    carrying(standins, InfiniBand("a0"))
    earlier = set_off(*signs) if signs and not is_first_sign else ":"
    damage, clear = set_off(f"pma {name} 5000", *signs), set_off(f"pma {name} 0")
    script = f"sleep 45; {earlier}; sleep 20; {damage}; sleep {seconds}; {clear}; sleep 60"

    _, polls, _ = play("poller", guest, script, interval=10, **options)

    assert max(poll[f"rdma-a0-1/derive-{name}"] for poll in polls) == 5000
    assert polls[-1]["rdma_port-a0-1/gauge-health"] == 2


def test_while_errors_go_on_each_slow_poll_reads_the_speed(guest, standins):
    carrying(standins, InfiniBand("a0"), "local_ack_timeout_err")
    script = f"sleep 65; {set_off(f'speed {GBPS[40]}')}; sleep 60"

    _, polls, _ = play("poller", guest, script, interval=10)

    assert speeds(polls).index(40 * GIGA) == 12


def test_after_a_clear_the_next_one_hides_no_other_counter(guest, standins):
    carrying(standins, InfiniBand("a0"), "port_xmit_wait")
    clear = set_off("pma port_xmit_wait 0", "pma VL15_dropped 0")
    script = f"sleep 35; {clear}; sleep 90; {set_off('pma VL15_dropped 5000')}; sleep 30; {clear}"

    _, polls, _ = play("poller", guest, script, interval=10)

    assert polls[13]["rdma-a0-1/derive-VL15_dropped"] == 5000


def test_when_a_small_request_fails_the_large_one_is_sent(guest, standins):
    carrying(standins, Roce("a0", "p0"))
    script = f"sleep 3.5; echo a0 fail pause > /proc/standin; {set_off('add rx_pause_ctrl_phy 7')}"

    _, polls, _ = play("poller", guest, f"{script}; sleep 1", **LEAN)

    assert [poll["rdma-a0-1/derive-rx_pause"] for poll in polls] == [0, 0, 0, 0, 7]


def test_a_large_reply_that_repeats_the_last_one_takes_no_total_back(guest, standins):
    carrying(standins, Roce("a0", "p0", ethtool={"rx_pause_ctrl_phy": 5}))
    name = "ethtool rx_pause_ctrl_phy"
    script = f"sleep 2.5; {set_off(f'{name} 9')}; sleep 2; {set_off(f'{name} 5')}; sleep 1"

    _, polls, _ = play("poller", guest, script, slow_interval=5, **LEAN)

    assert [poll["rdma-a0-1/derive-rx_pause"] for poll in polls] == [5, 5, 5, 9, 9, 9]


def test_a_slow_interval_of_one_poll_reads_everything(guest, standins):
    carrying(standins, InfiniBand("a0"))
    changes = set_off("pma VL15_dropped 7", f"speed {GBPS[40]}")

    _, polls, _ = play("poller", guest, f"sleep 3.5; {changes}; sleep 1", slow_interval=1)

    assert [poll["rdma-a0-1/derive-VL15_dropped"] for poll in polls] == [0, 0, 0, 0, 7]
    assert speeds(polls) == [100 * GIGA] * 4 + [40 * GIGA]


def test_a_slow_interval_of_one_poll_reads_the_pkeys_too(guest, standins):
    carrying(standins, InfiniBand("a0"))
    scenario = Scenario(guest, f"sleep 2.5; {set_off('pkey 1 0x8002')}; sleep 1")

    output = scenario.start([RDMASTAT, "-f", "json", "--slow-interval", 1, 1]).wait().stdout

    assert re.findall(r'"pkeys":"(.*?)"', output) == ["0xffff"] * 3 + ["0xffff,0x8002"]


@pytest.mark.parametrize("options", [{}, {"metric": "VL15_dropped"}], ids=["all", "only-quiet"])
def test_a_total_stands_only_while_the_adapter_answers(guest, standins, options):
    carrying(standins, InfiniBand("a0"))
    standins.do("a0 sensors")
    script = (
        "sleep 3.5; echo a0 fail all > /proc/standin; sleep 5; echo a0 fail none > /proc/standin"
    )

    _, polls, _ = play("poller", guest, f"{script}; sleep 1", **options)

    errors = [poll.get("rdma-a0-1/derive-VL15_dropped") for poll in polls]
    assert errors == [0] * 4 + [None] * 5 + [0]
    assert not any("rdma_device-a0/gauge-temperature_celsius" in poll for poll in polls[4:9])


def test_no_qp_is_queried_while_only_mrs_come_and_go(guest, hook0):
    owner = Verbs(guest, "open hook0", "qp 20 rts", "churn_mr 300000")
    script = f"sleep 2.5; look before {queries(hook0)}; sleep 8; look after {queries(hook0)}"

    _, polls, looks = play("poller", guest, script, qp_interval="1h")

    assert looks["after"].number == looks["before"].number > 0
    later = [poll.under(f"rdma_by_pid-{owner.pid}") for poll in polls[3:]]
    assert {gauges["qp"] for gauges in later} == {20} and len({g["mr"] for g in later}) > 2
