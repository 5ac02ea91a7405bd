"""Links that go down, retrain and saturate their counters; pause frames; failing commands."""

import pytest

from support.either import both_sources
from support.product import Collectd, Poller, report
from support.standin import ACTIVE, DOWN, GBPS, INVALID_WIDTH, Adapter

ONLY_A0 = 'Device "a0"\nGroupBy "none"'


@both_sources
def test_state_and_speed_are_read_afresh(guest, standins, source):
    standins.add(Adapter("a0", hw={"tx_bytes": 0, "rx_bytes": 0}))
    standins.do("a0:1 rate tx_bytes 1250000000")
    with Poller(guest, "--source", source) as poller:

        def port_after(command):
            standins.do(command)
            return poller.fresh().port("a0")

        assert poller.next().port("a0")["gauges"]["link_speed_bps"] == 100 * 10**9

        port = port_after(f"a0:1 speed {GBPS[400]}")
        assert port["gauges"]["link_speed_bps"] == 400 * 10**9
        share = port["rates"]["tx_bytes"] * 8 / (400 * 10**9)
        assert port["gauges"]["tx_percent"] == pytest.approx(100 * share, rel=0.01)
        assert port["gauges"]["rx_percent"] == 0

        port = port_after(f"a0:1 speed {INVALID_WIDTH}")
        assert port["state"] == "ACTIVE" and "tx_bytes" in port["rates"]
        assert not port["gauges"].keys() & {"link_speed_bps", "tx_percent", "rx_percent"}

        standins.do(f"a0:1 speed {GBPS[40]}")
        port = port_after(f"a0:1 state {DOWN}")
        assert port["state"] == "DOWN"
        assert (port["gauges"]["state"], port["gauges"]["phys_state"]) == (1, 2)
        assert "link_speed_bps" not in port["gauges"]

        port = port_after(f"a0:1 state {ACTIVE}")
        assert port["gauges"]["link_speed_bps"] == 40 * 10**9


def test_each_change_gives_one_notification(guest, standins):
    standins.add(Adapter("a0", pma={"symbol_error": 65534}))
    with Collectd(guest, ONLY_A0 + '\nIgnoreFinding "link_errors"') as collectd:

        def after(*commands):
            seen = len(collectd.notifications)
            standins.do(*commands)
            collectd.fresh()
            collectd.next()
            (notification,) = collectd.notifications[seen:]
            assert notification.plugin_instance == "a0-1"
            return notification

        collectd.fresh()
        assert collectd.notifications == []
        down = after(f"a0:1 state {DOWN}")
        assert down.severity == "FAILURE" and "DOWN" in down.message.upper()
        assert after(f"a0:1 state {ACTIVE}").severity == "OKAY"
        slower = after(f"a0:1 speed {GBPS[40]}", "a0:1 pma link_error_recovery 1")
        assert slower.severity == "FAILURE" and "100" in slower.message and "40" in slower.message
        full = after("a0:1 pma port_xmit_constraint_errors 255")
        assert full.severity == "WARNING" and "port_xmit_constraint_errors" in full.message
        assert "symbol_error" in after("a0:1 pma symbol_error 70000").message
        assert collectd.next()["rdma_port-a0-1/gauge-counters_at_ceiling"] == 2
        assert after("a0:1 pma symbol_error 0").severity == "OKAY"


def test_a_chosen_source_that_fails_is_absent_and_is_logged_once(guest, standins):
    standins.add(
        Adapter("a0", hw={"TxWords": 100}, pma={"port_xmit_data": 50}), Adapter("a1", pma={})
    )
    with Poller(guest, "-d", "a?", "-g", "none") as poller:
        assert poller.next().port("a0")["counters"]["tx_bytes"] == 400
        standins.do("a0 fail hw")
        poller.fresh()
        failing = poller.fresh()
        assert failing.port("a0")["counters"]["port_xmit_data"] == 200
        assert not failing.port("a0")["counters"].keys() & {"tx_bytes", "TxWords"}
        assert failing.port("a1")["counters"]["tx_bytes"] == 0
        complaints = poller.log
        assert complaints and all("a0" in line for line in complaints)
        poller.fresh()
        assert poller.log == complaints

        standins.do("a0 fail none")
        back = poller.until(lambda result: result.port("a0")["counters"]["tx_bytes"])
        assert back.port("a0")["counters"]["tx_bytes"] == 400
        poller.fresh()
        assert len(poller.log) == 2 * len(complaints)


@both_sources
def test_a_source_that_fails_at_start_up_is_not_passed_over(guest, standins, source):
    """hfi1's standard counters count flits, so falling back to them would halve the traffic."""
    standins.add(Adapter("a0", hw={"TxWords": 100}, pma={"port_xmit_data": 50}))
    standins.do("a0 fail hw")
    with Poller(guest, "-d", "a0", "--source", source) as poller:
        poller.next()
        standins.do("a0 fail none")
        poller.until(lambda result: result.port("a0")["counters"]["TxWords"])
        poller.next()
    assert {r.port("a0")["counters"].get("tx_bytes") for r in poller.history} - {None} == {400}


def test_failing_standard_counters_are_retried_rarely(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}, pma={"port_xmit_data": 5, "symbol_error": 6}))
    standins.do("a0 fail pma")
    with Poller(guest, "-d", "a0", "-g", "none", "--slow-interval", 60, interval=0.05) as poller:
        for _ in range(40):
            counters = poller.next().port("a0")["counters"]
            assert (counters["x"], counters["tx_bytes"]) == (1, 20)
            assert "symbol_error" not in counters
        poller.stop()
    # Each poll reads 8 files that work, and could try 13 that fail.
    tally = standins.tallies()["a0"]
    assert tally["pma"] / 13 < tally["pma_ext"] / 8 / 4
    assert 1 <= len(poller.log) <= 13 and len(set(poller.log)) == len(poller.log)
    assert "Invalid argument" in poller.log[0]


PAUSE_NAMES = {
    "mlx5": {
        "rx_pause": "rx_pause_ctrl_phy",
        "tx_pause": "tx_pause_ctrl_phy",
        "rx_pause_prio3": "rx_prio3_pause",
        "tx_pause_prio7": "tx_prio7_pause",
        "pause_storms": "tx_pause_storm_error_events",
    },
    "bnxt": {
        "rx_pause_prio3": "rx_pfc_ena_frames_pri3",
        "tx_pause_prio0": "tx_pfc_ena_frames_pri0",
    },
    "ice": {
        "rx_pause": "link_xoff_rx.nic",
        "tx_pause": "link_xoff_tx.nic",
        "rx_pause_prio3": "rx_priority_3_xoff.nic",
        "tx_pause_prio3": "tx_priority_3_xoff.nic",
    },
}


def pauses(port):
    return {name: value for name, value in port["counters"].items() if "pause" in name}


def test_pause_frames_have_common_names(guest, standins):
    near_misses = {"rx_prio3_pause_duration": 1, "rx_prio3_pause_transition": 2, "rx_packets": 3}
    for vendor, names in PAUSE_NAMES.items():
        own = {name: 100 + i for i, name in enumerate(names.values())}
        standins.add(Adapter(vendor, ethtool=near_misses | own))
    result = report(guest, user="nobody")
    for vendor, names in PAUSE_NAMES.items():
        expected = {name: 100 + i for i, name in enumerate(names)}
        if vendor == "ice":  # it has no total of its priorities
            expected |= {"rx_pause": 100 + 102, "tx_pause": 101 + 103}
        assert pauses(result.port(vendor)) == expected
        assert result.port(vendor)["netdev"] == f"{vendor}p1"
    assert pauses(result.port("rxe0")) == {}


@pytest.mark.kernel("6.12")
def test_a_virtual_function_is_not_asked_for_pause_frames(guest, standins):
    standins.add(*(Adapter(name, ethtool={"rx_pause_ctrl_phy": 5}) for name in ("pf", "vf")))
    script = """
        mount -t tmpfs none /sys/class/net/vfp1/
        mkdir /sys/class/net/vfp1/device
        ln -s /sys/class/net/pfp1 /sys/class/net/vfp1/device/physfn
        exec "$@"
    """

    result = report(guest, under=["unshare", "--mount", "sh", "-ec", script, "sh"])

    assert pauses(result.port("pf")) == {"rx_pause": 5}
    assert (result.port("vf")["netdev"], pauses(result.port("vf"))) == ("vfp1", {})
    assert standins.tallies()["vf"]["ethtool"] == 0


def test_the_members_of_a_bond_are_added_up(guest, standins):
    standins.add(Adapter("a0", ethtool={"rx_pause_ctrl_phy": 30}, ports=2))
    guest.run(
        """set -e
        modprobe bonding max_bonds=0
        ip link add bond0 type bond
        ip link set a0p1 master bond0
        ip link set a0p2 master bond0"""
    )
    try:
        standins.do("a0:2 ethtool rx_pause_ctrl_phy 12", "a0:1 attach bond0")
        port = report(guest).port("a0")
    finally:
        standins.do("a0:1 attach a0p1")
        guest.run("ip link delete bond0")
    assert (port["netdev"], pauses(port)) == ("bond0", {"rx_pause": 42})


def test_link_downs_on_ethernet_are_the_netdev_s(guest, standins):
    standins.add(Adapter("a0", pma={"link_downed": 77}, ethtool={"rx_pause_ctrl_phy": 1}))
    with Collectd(guest, ONLY_A0) as collectd:
        before = collectd.next()["rdma-a0-1/derive-link_downs"]
        flap = "link set a0p1 carrier off\nlink set a0p1 carrier on\n"
        guest.run(["ip", "-batch", "-"], stdin="link set a0p1 up\n" + 3 * flap)
        standins.do("a0:1 ethtool rx_pause_ctrl_phy 9")
        counters = collectd.fresh().under("rdma-a0-1")
    assert (before, counters["link_downs"], counters["rx_pause"]) == (0, 3, 9)


def test_a_renamed_netdev_keeps_its_counters(guest, standins):
    standins.add(Adapter("a0", ethtool={"rx_pause_ctrl_phy": 5}))
    with Poller(guest, "-d", "a0") as poller:
        poller.next()
        guest.run(["ip", "link", "set", "a0p1", "name", "uplink"])
        port = poller.fresh().port("a0")
    assert (port["netdev"], port["counters"]) == ("uplink", {"rx_pause": 5, "link_downs": 0})


def test_another_netdev_s_totals_give_no_spike_not_even_after_a_missed_poll(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}, ethtool={"rx_pause_ctrl_phy": 5}, ports=2))
    standins.do("a0:2 ethtool rx_pause_ctrl_phy 1000000000")
    with Poller(guest, "-d", "a0:1", "--deadline", 2) as poller:

        def next_total():
            poller.fresh()
            poll = poller.until(lambda result: "rx_pause" in result.port("a0")["counters"])
            return poll.port("a0")["counters"]["rx_pause"]

        assert next_total() == 5
        standins.do("a0:1 attach a0p2")
        assert next_total() == 5

        standins.do("a0 hang hw")
        poller.until(lambda result: result.device("a0")["gauges"]["responding"] == 0)
        standins.do("a0 hang none")
        assert next_total() == 5
        assert not any(r.port("a0").get("rates", {}).get("rx_pause") for r in poller.history)
        standins.do("a0:2 ethtool rx_pause_ctrl_phy 1000000003")
        assert next_total() == 8
