"""What a poll costs the adapter, and that saving commands hides nothing."""

import pytest

from support.either import both_front_ends
from support.owners import Verbs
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


@pytest.mark.parametrize(
    "card, options, most",
    [
        (InfiniBand("a0"), {}, 30),
        (InfiniBand("a0"), {"slow_interval": 20}, 12 + 24 / 20),
        (Roce("a0", "p0"), {}, 66),
        (Roce("a0", "p0"), {"slow_interval": 20}, 9 + 67 / 20),
        (Switchdev("a0", 300, vfs=7), {}, 150),
    ],
    ids=["infiniband", "infiniband-slow", "roce", "roce-slow", "switchdev"],
)
def test_firmware_commands_of_a_poll(guest, standins, card, options, most):
    standins.add(card)
    standins.do("a0 sensors")
    script = f"sleep 2.5; look before {charged()}; sleep 20; look after {charged()}"

    _, _, looks = play("poller", guest, script, **options)

    before, after = looks["before"], looks["after"]
    assert after.polls - before.polls == 20
    assert most / 2 < (after.number - before.number) / 20 <= most


def test_slow_reads_take_rtnl_in_different_polls(guest, standins):
    standins.add(*(Roce(f"a{i}", f"p{i}", f"0000:0{i}:00.0") for i in range(4)))
    script = f"sleep 0.5; for n in $(seq 0 10); do look $n {charged('rtnl')}; sleep 1; done"

    _, _, looks = play("poller", guest, script, slow_interval=5)

    totals = [look.number for look in looks.values()]
    each_poll = [after - before for before, after in zip(totals, totals[1:])]
    assert sum(commands > 0 for commands in each_poll) == 8 and max(each_poll) < 2 * 39


@both_front_ends
@pytest.mark.parametrize("sign", ["link_downed", "link_error_recovery"])
def test_a_link_that_retrains_between_two_polls_shows_at_the_next(guest, standins, front_end, sign):
    standins.add(InfiniBand("a0"))
    retrain = f"printf 'a0:1 speed {GBPS[40]}\\na0:1 pma {sign} 1\\n' > /proc/standin"

    _, polls, looks = play(front_end, guest, f"sleep 2.5; {retrain}; look retrained; sleep 2")

    before = looks["retrained"].polls
    assert speeds(polls)[: before + 1] == [100 * GIGA] * before + [40 * GIGA]


def test_a_link_whose_counters_are_saturated_has_its_rate_read_on_each_poll(guest, standins):
    standins.add(InfiniBand("a0"))
    standins.do("a0:1 pma link_downed 255")
    script = f"sleep 2.5; echo a0:1 speed {GBPS[40]} > /proc/standin; sleep 1"

    assert speeds(play("poller", guest, script)[1]) == [100 * GIGA] * 3 + [40 * GIGA]


def test_with_a_slow_interval_a_state_shows_at_once_and_a_retrain_by_the_next_read(guest, standins):
    standins.add(InfiniBand("a0"))
    script = f"""
        sleep 1.5; printf 'a0:1 speed {GBPS[40]}\\na0:1 pma link_downed 1\\n' > /proc/standin
        sleep 4; echo a0:1 state {DOWN} > /proc/standin
        sleep 1; printf 'a0:1 speed {GBPS[200]}\\na0:1 state {ACTIVE}\\n' > /proc/standin; sleep 1
    """

    _, polls, _ = play("poller", guest, script, slow_interval=5)

    assert speeds(polls)[5:] == [40 * GIGA, None, 200 * GIGA]
    downs = [poll.get("rdma-a0-1/derive-link_downs") for poll in polls]
    assert downs == [0, None, None, None, None, 1, 1, 1]


def test_with_a_slow_interval_the_errors_of_training_are_no_finding(guest, standins):
    standins.add(InfiniBand("a0"))
    script = f"""
        sleep 1.5; printf 'a0:1 state {DOWN}\\na0:1 pma link_downed 1\\n' > /proc/standin
        sleep 1; printf 'a0:1 pma symbol_error 900\\na0:1 state {ACTIVE}\\n' > /proc/standin
        sleep 4
    """

    _, polls, _ = play("poller", guest, script, slow_interval=5)

    assert polls[5]["rdma-a0-1/derive-symbol_error"] == 900
    assert [poll["rdma_port-a0-1/gauge-health"] for poll in polls] == [0, 0, 2, 1, 1, 1, 1]


@pytest.mark.parametrize("options", [{}, {"slow_interval": 60}], ids=["default", "slow"])
def test_a_flap_on_ethernet_shows_at_the_next_poll(guest, standins, options):
    standins.add(Roce("a0", "p0"))
    script = """
        sleep 1.5; echo 0 > /sys/class/net/p0/carrier
        printf 'a0:1 mbps 100000\\na0:1 ethtool link_down_events_phy 1\\n' > /proc/standin
        echo 1 > /sys/class/net/p0/carrier; sleep 1
    """

    _, polls, _ = play("poller", guest, script, **options)

    assert speeds(polls) == [200 * GIGA, 200 * GIGA, 100 * GIGA]
    assert [poll["rdma-a0-1/derive-link_downs"] for poll in polls] == [0, 0, 1]


@pytest.mark.parametrize("receiver", ["plugin", "StoreRates", "influx", "graphite", "json"])
def test_slow_counters_come_once_a_slow_interval_with_true_rates(guest, standins, receiver):
    standins.add(Roce("a0", "p0"))
    paces = {"port_xmit_wait": 10**6, "rx_pause_ctrl_phy": 10**5, "port_xmit_data": 10**8}
    standins.do(*(f"a0:1 rate {name} {pace}" for name, pace in paces.items()))

    tracks = follow(receiver, Scenario(guest, "sleep 9.5"), slow_interval=3)

    assert rates(tracks["a0", "port_xmit_wait"]) == pytest.approx([10**6] * 3, rel=0.03)
    assert rates(tracks["a0", "rx_pause"]) == pytest.approx([10**5] * 3, rel=0.03)
    assert rates(tracks["a0", "tx_bytes"]) == pytest.approx([4 * 10**8] * 9, rel=0.03)


def test_prometheus_gets_slow_counters_in_every_report_and_derives_their_rate(
    guest, host, standins
):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 rate port_xmit_wait 1000000", "a0:1 rate rx_pause_ctrl_phy 1000000")

    tracks = follow("prometheus", Scenario(guest, "sleep 9.5"), slow_interval=3)

    for name in "port_xmit_wait", "rx_pause":
        totals = [point.total for point in tracks["a0", name]]
        assert (len(totals), len(set(totals))) == (10, 4)
        samples = " ".join(str(total + 10**9) for total in totals)
        test = host.folder() / "test.yml"
        test.write_text(
            f"""
            evaluation_interval: 1s
            tests:
              - interval: 1s
                input_series: [{{series: x, values: "{samples}"}}]
                promql_expr_test:
                  - expr: round(rate(x[9s]) / 10000)
                    eval_time: 9s
                    exp_samples: [{{labels: "{{}}", value: 100}}]
            """
        )
        assert "SUCCESS" in host.run(["promtool", "test", "rules", test]).stdout


def test_no_qp_is_queried_while_only_mrs_come_and_go(guest, hook0):
    owner = Verbs(guest, "open hook0", "qp 20 rts", "churn_mr 300000")
    script = f"sleep 2.5; look before {queries(hook0)}; sleep 8; look after {queries(hook0)}"

    _, polls, looks = play("poller", guest, script, qp_interval="1h")

    assert looks["after"].number == looks["before"].number > 0
    later = [poll.under(f"rdma_by_pid-{owner.pid}") for poll in polls[3:]]
    assert {gauges["qp"] for gauges in later} == {20} and len({g["mr"] for g in later}) > 2
