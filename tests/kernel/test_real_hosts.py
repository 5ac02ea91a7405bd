"""Switchdev, planes, bonds, virtual functions in pods, and what Ethernet ports count."""

import re

import pytest

from support.either import both_front_ends, both_sources, group, has, readings, sent_in_all, start
from support.owners import Verbs
from support.product import Collectd, report
from support.standin import DOWN, Adapter, Multiplane, Roce, Switchdev

TRAFFIC = {"tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts"}
GIGA = 10**9


def ports_of(poll, device):
    return {int(m[1]) for name in poll if (m := re.match(rf"rdma_port-{device}-(\d+)/", name))}


def watch(front_end, guest, *devices, **options):
    return start(front_end, guest, device=list(devices), group_by="none", **options)


def complaints(watcher):
    if isinstance(watcher, Collectd):
        return [line for line in watcher.log if "rdma plugin: " in line and "[info]" not in line]
    return watcher.process.stderr.text.splitlines()


# Switchdev


@both_front_ends
@pytest.mark.parametrize("ports", [4, 300])
def test_switchdev_traffic_appears_once_on_the_uplink(guest, standins, front_end, ports):
    pma, own = {"port_xmit_data": 1000}, {"local_ack_timeout_err": 6}
    standins.add(Switchdev("sw", ports, pma=pma, device_hw=own, ethtool={"rx_pause_ctrl_phy": 5}))
    standins.do("sw:2 hw vport_out_of_sequence 7")
    watcher = watch(front_end, guest, "sw")

    poll = watcher.fresh()

    assert ports_of(poll, "sw") == {2, 3, ports}
    uplink, representor = readings(poll, "sw", ports), readings(poll, "sw", 2)
    assert has(uplink, tx_bytes=4000, rx_pause=5) and sent_in_all(poll) == 4000
    assert representor["vport_out_of_sequence"] == 7
    assert not representor.keys() & {*TRAFFIC, "port_xmit_data", "symbol_error"}
    # The uplink's vport_* counters are a zero that the driver never fills.
    assert uplink.get("timeouts") != 0
    assert 6 in (uplink.get("timeouts"), poll.under("rdma-sw-device").get("timeouts"))
    assert complaints(watcher) == []


def test_switchdev_roles(guest, standins):
    standins.add(Switchdev("sw"))
    roles = {port["port"]: port.get("role") for port in report(guest, "-d", "sw")["ports"]}
    assert roles == {2: "representor", 3: "representor", 4: "uplink"}


@both_front_ends
@pytest.mark.parametrize("uplinks", [[6], [3, 6, 9, 12]], ids=["bonded", "shared switch"])
def test_uplinks_need_not_be_last_or_alone(guest, standins, front_end, uplinks):
    standins.add(Switchdev("sw", 12, vfs=1, uplinks=uplinks, pma={"port_xmit_data": 1000}))
    poll = watch(front_end, guest, "sw").fresh()
    assert ports_of(poll, "sw") == {2, *uplinks}
    assert sent_in_all(poll) == 4000


@both_front_ends
def test_switchdev_without_counters_for_ports(guest, standins, front_end):
    standins.add(Switchdev("sw", vport_counters=False, pma={"port_xmit_data": 1000}))
    poll = watch(front_end, guest, "sw").fresh()
    assert readings(poll, "sw", 4)["tx_bytes"] == sent_in_all(poll) == 4000


def test_a_port_that_comes_into_use_appears_and_one_that_ends_leaves(guest, standins):
    standins.add(Switchdev("sw", 200))
    watcher = watch("poller", guest, "sw")
    assert ports_of(watcher.fresh(), "sw") == {2, 3, 200}

    standins.do("sw:150 port_name pf0vf148", "sw:150 netdev pf0vf148", "sw:2 unplug")
    watcher.fresh()

    assert ports_of(watcher.next(), "sw") == {3, 150, 200}


def test_the_percentage_is_of_all_uplinks_together(guest, standins):
    standins.add(Switchdev("sw", 6, vfs=0, uplinks=[3, 6]))
    standins.do(f"sw:1 rate port_xmit_data {300 * GIGA // 32}")
    watcher = watch("poller", guest, "sw", interval=1)
    watcher.until(lambda poll: readings(poll, "sw", 6)["tx_percent"] == pytest.approx(75, abs=3))


def test_the_function_s_counters_are_read_once(guest, standins):
    standins.add(Switchdev("sw", ports=129))
    report(guest, "-d", "sw")
    tally = standins.tallies()["sw"]
    assert tally["pma"] + tally["pma_ext"] < 2 * 21


# Planes


@both_front_ends
def test_planes_keep_their_counters_without_common_names(guest, standins, front_end):
    standins.add(Multiplane("a0", pma={"port_xmit_data": 1000}))
    poll = watch(front_end, guest, "a0", "smi0").fresh()
    assert readings(poll, "a0")["tx_bytes"] == sent_in_all(poll) == 4000
    for number in 1, 2, 3, 4:
        plane = readings(poll, "smi0", number)
        assert plane["port_xmit_data"] == 1000
        assert not plane.keys() & {*TRAFFIC, "tx_drops", "link_downs"}


@both_sources
def test_planes_name_their_parent(guest, standins, source):
    standins.add(Multiplane("a0"))
    result = report(guest, "--source", source)
    assert (result.port("smi0", 4)["role"], result.device("smi0")["parent"]) == ("plane", "a0")
    assert "role" not in result.port("a0") and "parent" not in result.device("a0")


def test_only_the_wire_s_own_port_tells_that_it_is_down(guest, standins):
    standins.add(Switchdev("sw"), Multiplane("a0"))
    with Collectd(guest, 'Device "sw" "a0" "smi0"\nGroupBy "none"') as collectd:
        collectd.fresh()
        standins.ip("link set pf0vf0 down")
        standins.do(f"smi0:1-4 state {DOWN}", "sw:3 unplug")
        collectd.fresh()
        collectd.next()
        assert collectd.notifications == []

        standins.ip("link set p0 carrier off")
        standins.do(f"a0:1 state {DOWN}")
        collectd.fresh()
        collectd.next()
        told = sorted((n.plugin_instance, n.severity) for n in collectd.notifications)
    assert told == [("a0-1", "FAILURE"), ("sw-4", "FAILURE")]


# Bonds


@both_front_ends
def test_a_bond_has_the_speed_and_the_pauses_of_both_members(guest, standins, front_end):
    standins.add_bond("b0")
    standins.do(
        f"b0:1 rate port_xmit_data {372 * GIGA // 32}",
        "b0:1 ethtool rx_pause_ctrl_phy 30",
        "p1:1 ethtool rx_pause_ctrl_phy 12",
    )
    watcher = watch(front_end, guest, "b0", interval=1)
    port = readings(watcher.fresh(), "b0")
    assert has(port, link_speed_bps=400 * GIGA, bond_links=2, bond_links_up=2, rx_pause=42)
    watcher.until(lambda poll: readings(poll, "b0")["tx_percent"] == pytest.approx(93, abs=3))


@both_front_ends
@pytest.mark.parametrize("member", ["p0", "p1"])
@pytest.mark.parametrize("mode", ["balance-xor", "active-backup"])
def test_a_member_that_loses_carrier_shows(guest, standins, front_end, mode, member):
    standins.add_bond("b0", mode)
    watcher = watch(front_end, guest, "b0")
    before = readings(watcher.fresh(), "b0")

    standins.do(f"{'b0' if member == 'p0' else 'p1'}:1 ethtool link_down_events_phy 1")
    standins.set_member(member, up=False)

    after = readings(watcher.fresh(), "b0")
    assert has(after, state=4, bond_links=2, bond_links_up=1, link_speed_bps=200 * GIGA)
    assert after["link_downs"] == before["link_downs"] + 1


@both_front_ends
def test_on_ethernet_the_speed_is_the_netdev_s(guest, standins, front_end):
    """mlx5 gives a rate of 40 Gb/s for a mode that it does not know."""
    standins.add(Roce("a0", "p0", gbps=40))
    standins.do("a0:1 mbps 800000")
    assert readings(watch(front_end, guest, "a0").fresh(), "a0")["link_speed_bps"] == 800 * GIGA


# Virtual functions


@both_front_ends
@both_sources
@pytest.mark.parametrize("name_in_pod", ["p0", "net1"])
def test_a_pod_s_netdev_is_not_looked_up_on_the_host(
    guest, standins, front_end, source, name_in_pod
):
    function = Roce("vf", "vf0", "0000:03:00.2", physfn="pf", pma={"port_xmit_data": 10})
    standins.add(Roce("pf", "p0", gbps=400, ethtool={"rx_pause_ctrl_phy": 5}), function)
    standins.move_to_pod(function, name_in_pod)
    standins.ip("link set p0 carrier off", "link set p0 carrier on")
    watcher = watch(front_end, guest, "vf", source=source)

    port = readings(watcher.fresh(), "vf")

    assert has(port, tx_bytes=40, link_speed_bps=200 * GIGA)
    assert not port.keys() & {"rx_pause", "link_downs"}
    assert standins.tallies()["pf"]["ethtool"] == 0
    assert complaints(watcher) == []


def test_a_virtual_function_has_its_role(guest, standins):
    standins.add(Roce("pf", "p0"), Roce("vf", "vf0", "0000:03:00.2", physfn="pf"))
    result = report(guest)
    assert result.port("vf")["role"] == "vf" and result.port("pf").get("role") != "vf"


# What Ethernet ports count


@both_front_ends
def test_mlx5_s_drops_and_damage_come_from_ethtool(guest, standins, front_end):
    counted = {
        "rx_discards_phy": 40_000,
        "tx_discards_phy": 3,
        "rx_crc_errors_phy": 900,
        "rx_corrected_bits_phy": 77,
    }
    standins.add(Roce("a0", "p0", ethtool=counted))
    port = readings(watch(front_end, guest, "a0").fresh(), "a0")
    assert has(port, rx_drops=40_000, tx_drops=3, rx_errors=900, fec_corrected_bits=77)


def test_statistics_that_a_guest_s_function_never_fills_are_absent(guest, standins):
    standins.add(Roce("a0", "p0", ethtool={"tx_packets_phy": 0}))
    watcher = watch("poller", guest, "a0")
    assert not readings(watcher.fresh(), "a0").keys() & {"rx_drops", "rx_errors", "rx_pause"}

    standins.do("a0:1 ethtool tx_packets_phy 1")

    assert has(readings(watcher.fresh(), "a0"), rx_drops=0, rx_errors=0, rx_pause=0)


def test_reconfiguring_mlx5_is_no_link_down(guest, standins):
    standins.add(Roce("a0", "p0", ethtool={"link_down_events_phy": 2}))
    standins.ip("link set p0 carrier off", "link set p0 carrier on")
    assert readings(watch("poller", guest, "a0").fresh(), "a0")["link_downs"] == 2


def priorities(pattern, third=0):
    return {pattern.format(n): third if n == 3 else 0 for n in range(8)}


# One link-level pause frame and 696 for priority 3.
PAUSES = {
    "mlx5": {"rx_pause_ctrl_phy": 697, "rx_prio3_pause": 696},
    "bnxt": {"rx_pause_frames": 1, "rx_pfc_frames": 696}
    | priorities("rx_pfc_ena_frames_pri{}", 696),
    "ice": {"link_xoff_rx.nic": 1} | priorities("rx_priority_{}_xoff.nic", 696),
    "ionic": {"frames_rx_pause": 1, "frames_rx_pripause": 696}
    | priorities("rx_pripause_{}_1us_count", 123_456),
}


@both_front_ends
def test_rx_pause_includes_pfc_for_every_vendor(guest, standins, front_end):
    standins.add(*(Adapter(vendor, ethtool=counted) for vendor, counted in PAUSES.items()))
    poll = watch(front_end, guest, *PAUSES).fresh()
    assert {v: readings(poll, v).get("rx_pause") for v in PAUSES} == dict.fromkeys(PAUSES, 697)


@both_front_ends
def test_paused_time(guest, standins, front_end):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 rate rx_prio3_pause_duration 250000")
    watcher = watch(front_end, guest, "a0", interval=1)
    quarter = pytest.approx(25, abs=2)
    poll = watcher.until(lambda poll: readings(poll, "a0")["rx_paused_percent"] == quarter)
    assert readings(poll, "a0")["tx_paused_percent"] == 0


@both_front_ends
def test_pfc_that_moves_to_another_priority_changes_its_name_at_once(guest, standins, front_end):
    standins.add(Roce("a0", "p0", ethtool={"rx_prio3_pause": 5}))
    watcher = watch(front_end, guest, "a0")
    assert readings(watcher.fresh(), "a0")["rx_pause_prio3"] == 5
    standins.do("a0:1 rename rx_prio3_pause rx_prio4_pause", "a0:1 ethtool rx_prio4_pause 0")
    port = readings(watcher.fresh(), "a0")
    assert "rx_pause_prio4" in port and "rx_pause_prio3" not in port


# Counter sets


@both_front_ends
def test_a_set_that_falls_is_not_credited_again(guest, hook0, front_end):
    """ionic's sets are sums over their live queue pairs."""
    hook0.bind_sets_by_pid()
    owner = Verbs(guest, "open hook0", "qp 2 init")
    hook0.count(owner.pid, completer_retry_err=100)
    watcher = start(front_end, guest, group_by="name")
    watcher.until(lambda poll: group(poll, "name", "verbs")["retransmits"] == 100)

    hook0.count(owner.pid, completer_retry_err=2**64 - 40)
    watcher.fresh()
    hook0.count(owner.pid, completer_retry_err=3)

    poll = watcher.until(lambda poll: group(poll, "name", "verbs")["retransmits"] != 100)
    assert group(poll, "name", "verbs")["retransmits"] == 103
