"""Saved trees of switchdev hosts, planes, bonds and pods, and the counters of more vendors."""

import shutil

import pytest

from support.either import both_front_ends, has, readings, sent_in_all, start
from support.product import Poller, report
from support.standin import CAP_CM, CAP_SM_DISABLED, CAPS, MLX5_HW, MLX5_VPORT_HW
from support.tree import link, write

TRAFFIC = {"tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts"}
ETHERNET = {"link_layer": "Ethernet", "rate": "200 Gb/sec (4X HDR)", "lid": "0x0"}
GIGA = 10**9


def add_function(tree, address, *devices, driver="mlx5_core"):
    """A PCI function. The folders of these devices move into it, as in sysfs."""
    function = tree.root / "sys/devices/pci0000:00" / address
    link(function / "driver", tree.root / "sys/bus/pci/drivers" / driver)
    for device in devices:
        home = function / "infiniband" / device
        home.parent.mkdir(exist_ok=True)
        (tree.devices / device).rename(home)
        link(tree.devices / device, home)
        link(home / "device", function)
    return function


def add_netdev(tree, function, name, **files):
    folder = (function or tree.root / "sys/devices/virtual") / "net" / name
    usual = {"carrier": 1, "carrier_down_count": 0, "dev_port": 0, "operstate": "up"}
    write(folder, usual | files)
    link(tree.root / "sys/class/net" / name, folder)
    if function:
        (folder / "device").symlink_to(f"../../../{function.name}")
    return folder


def poll_of(front_end, host, tree):
    with start(front_end, host, root=tree.root) as watcher:
        return watcher.next()


def add_switchdev(tree, vport_hw):
    """Nothing in sysfs ties a port to its netdev in this mode: the GID tables are empty."""
    for port in 1, 2, 3, 4:
        state = {"state": "1: DOWN", "phys_state": "3: Disabled"} if port == 1 else {}
        counters = {"port_xmit_data": 1000}
        folder = tree.add_port(
            "sw", port, counters=counters, hw_counters=vport_hw, **ETHERNET, **state
        )
        (folder / "gid_attrs/ndevs").mkdir(parents=True)
    write(tree.devices / "sw/hw_counters", MLX5_HW)
    function = add_function(tree, "0000:04:00.0", "sw")
    add_netdev(tree, function, "enp4s0f0np0", phys_port_name="p0", speed=200_000)
    for vf in 0, 1:
        add_netdev(tree, function, f"eth{vf}", phys_port_name=f"pf0vf{vf}")


@both_front_ends
@pytest.mark.parametrize("vport_hw", [MLX5_VPORT_HW, {}], ids=["6.12", "6.1"])
def test_switchdev_traffic_appears_once_on_the_uplink(host, tree, front_end, vport_hw):
    add_switchdev(tree, vport_hw)
    poll = poll_of(front_end, host, tree)
    assert readings(poll, "sw", 4)["tx_bytes"] == sent_in_all(poll) == 4000
    assert not readings(poll, "sw", 2).keys() & {*TRAFFIC, "port_xmit_data"}
    assert readings(poll, "sw", 1) == {}


def test_switchdev_roles(host, tree):
    add_switchdev(tree, MLX5_VPORT_HW)
    result = report(host, "--root", tree.root)
    roles = {port["port"]: port.get("role") for port in result["ports"]}
    assert roles == {2: "representor", 3: "representor", 4: "uplink"}
    assert result.port("sw", 4)["netdev"] == "enp4s0f0np0"


def add_multiplane(tree):
    """The sub-device has any name that its creator gave it."""
    counters, mask = {"port_xmit_data": 1000}, hex(CAPS | CAP_SM_DISABLED)
    tree.add_port("mlx5_0", counters=counters, hw_counters=MLX5_HW, cap_mask=mask)
    for port in 1, 2, 3, 4:
        tree.add_port("abc", port, counters={"port_xmit_data": 250}, cap_mask=hex(CAPS & ~CAP_CM))
    add_function(tree, "0000:05:00.0", "mlx5_0", "abc")


@both_front_ends
def test_planes_keep_their_counters_without_common_names(host, tree, front_end):
    add_multiplane(tree)
    poll = poll_of(front_end, host, tree)
    assert readings(poll, "mlx5_0")["tx_bytes"] == sent_in_all(poll) == 4000
    assert readings(poll, "abc", 4)["port_xmit_data"] == 1000


def test_planes_name_their_parent(host, tree):
    add_multiplane(tree)
    result = report(host, "--root", tree.root)
    assert (result.port("abc", 2)["role"], result.device("abc")["parent"]) == ("plane", "mlx5_0")
    assert "role" not in result.port("mlx5_0")


@both_front_ends
@pytest.mark.parametrize("named", ["bond0", "p0"])
def test_a_bond_that_has_lost_its_first_member(host, tree, front_end, named):
    files = ETHERNET | {"rate": "40 Gb/sec (4X QDR)", "gid_attrs/ndevs/0": named}
    tree.add_port("mlx5_bond_0", hw_counters=MLX5_HW, **files)
    bond = add_netdev(tree, None, "bond0", speed=200_000, **{"bonding/slaves": "p0 p1"})
    first, second = add_function(tree, "0000:06:00.0", "mlx5_bond_0"), add_function(
        tree, "0000:06:00.1"
    )
    lost = {"carrier": 0, "operstate": "down", "speed": -1, "bonding_slave/mii_status": "down"}
    kept = {"speed": 200_000, "bonding_slave/mii_status": "up"}
    link(add_netdev(tree, first, "p0", carrier_down_count=3, **lost) / "master", bond)
    link(add_netdev(tree, second, "p1", carrier_down_count=2, **kept) / "master", bond)

    port = readings(poll_of(front_end, host, tree), "mlx5_bond_0")

    assert has(port, link_speed_bps=200 * GIGA, bond_links=2, bond_links_up=1, link_downs=5)


@pytest.mark.parametrize("named", ["bond0", "p0"])
@pytest.mark.parametrize("second", ["has its own device", "has another driver", "is another card"])
def test_a_bond_that_the_card_does_not_span(host, tree, named, second):
    tree.add_port("mlx5_0", hw_counters=MLX5_HW, **ETHERNET, **{"gid_attrs/ndevs/0": named})
    bond = add_netdev(tree, None, "bond0", speed=300_000, **{"bonding/slaves": "p1 p0"})
    if second == "has its own device":
        tree.add_port("mlx5_1", **ETHERNET)
        other = add_function(tree, "0000:06:00.1", "mlx5_1")
    elif second == "is another card":
        other = add_function(tree, "0000:07:00.0")
    else:
        other = add_function(tree, "0000:06:00.1", driver="igb")
    own = add_function(tree, "0000:06:00.0", "mlx5_0")
    link(add_netdev(tree, own, "p0", carrier_down_count=3, speed=100_000) / "master", bond)
    link(add_netdev(tree, other, "p1", carrier_down_count=2, speed=200_000) / "master", bond)

    port = readings(poll_of("poller", host, tree), "mlx5_0")

    assert has(port, link_speed_bps=100 * GIGA, link_downs=3) and "bond_links" not in port


def test_a_device_gains_no_member_when_the_other_device_in_its_bond_is_lost(host, tree):
    bond = add_netdev(tree, None, "bond0", speed=400_000, **{"bonding/slaves": "p0 p1"})
    for n in 0, 1:
        tree.add_port(f"mlx5_{n}", **ETHERNET, **{"gid_attrs/ndevs/0": f"p{n}"})
        function = add_function(tree, f"0000:06:00.{n}", f"mlx5_{n}")
        link(add_netdev(tree, function, f"p{n}", speed=200_000) / "master", bond)

    with Poller(host, "--root", tree.root) as poller:
        poller.next()
        shutil.rmtree(function / "infiniband")
        poller.fresh()

    speeds = {poll.port("mlx5_0")["gauges"]["link_speed_bps"] for poll in poller.history}
    assert speeds == {200 * GIGA}


def test_two_ports_of_one_device_in_a_bond_keep_their_own_netdevs(host, tree):
    """mlx4 has both netdevs on one PCI function."""
    for port in 1, 2:
        tree.add_port("mlx4_0", port, **ETHERNET)
    function = add_function(tree, "0000:06:00.0", "mlx4_0", driver="mlx4_core")
    bond = add_netdev(tree, None, "bond0", speed=80_000, **{"bonding/slaves": "p1 p2"})
    for port in 1, 2:
        files = {"dev_port": port - 1, "carrier_down_count": port, "speed": 40_000}
        link(add_netdev(tree, function, f"p{port}", **files) / "master", bond)

    result = report(host, "--root", tree.root)

    for number in 1, 2:
        port = result.port("mlx4_0", number)
        assert port["counters"]["link_downs"] == number
        assert port["gauges"]["link_speed_bps"] == 40 * GIGA and "bond_links" not in port["gauges"]


@pytest.mark.parametrize("metric", ["*", "tx_bytes"])
@pytest.mark.parametrize("has_joined", [False, True])
def test_a_second_port_repeats_the_first_until_its_function_joins(host, tree, has_joined, metric):
    same = {"counters": {"port_xmit_data": 1000}, "hw_counters": MLX5_HW, "state": "1: DOWN"}
    tree.add_port("mlx5_0", 1, **same, **ETHERNET)
    tree.add_port("mlx5_0", 2, **same, **ETHERNET, **{"gid_attrs/ndevs/0": "p1" * has_joined})

    ports = report(host, "--root", tree.root, "-m", metric)["ports"]

    assert [port["counters"].get("tx_bytes") for port in ports] == [4000, 4000 * has_joined or None]


def test_standard_error_counters_feed_common_names_only_on_infiniband(host, tree):
    counters = {"port_xmit_discards": 1, "port_rcv_errors": 2, "link_downed": 3}
    tree.add_port("ib", counters=counters)
    tree.add_port("roce", counters=counters, **ETHERNET)

    result = report(host, "--root", tree.root)

    assert has(result.port("ib")["counters"], tx_drops=1, rx_errors=2, link_downs=3)
    assert result.port("roce")["counters"] == counters


@pytest.mark.parametrize("node_type, retransmits", [("4: RNIC", 0), ("1: CA", None)])
def test_irdma_s_tcp_counter_counts_only_for_iwarp(host, tree, node_type, retransmits):
    tree.add_port("irdma0", hw_counters={"tcpRetransSegs": 0}, **ETHERNET)
    write(tree.devices / "irdma0", {"node_type": node_type})

    counters = report(host, "--root", tree.root).port("irdma0")["counters"]

    assert counters.get("retransmits") == retransmits


def test_lean_shows_loss_on_an_mlx5_without_retries_exceeded(host, tree):
    old = {"local_ack_timeout_err": 7, "packet_seq_err": 2, "req_cqe_error": 1, "out_of_buffer": 0}
    tree.add_port("mlx5_0", hw_counters=old)

    counters = report(host, "--root", tree.root, "--preset", "lean").port("mlx5_0")["counters"]

    assert counters == {"timeouts": 7, "packet_seq_err": 2, "req_cqe_error": 1}


@both_front_ends
def test_a_pod_s_eth0_is_not_the_host_s(host, tree, front_end):
    tree.add_port("vf", hw_counters=MLX5_HW, **ETHERNET, **{"gid_attrs/ndevs/0": "eth0"})
    function, physical = add_function(tree, "0000:03:00.2", "vf"), add_function(
        tree, "0000:03:00.0"
    )
    (function / "net").mkdir()
    link(function / "physfn", physical)
    add_netdev(tree, physical, "eth0", carrier_down_count=9, speed=1000)

    port = readings(poll_of(front_end, host, tree), "vf")

    assert port["link_speed_bps"] == 200 * GIGA and "link_downs" not in port
    assert report(host, "--root", tree.root).port("vf")["role"] == "vf"


@both_front_ends
@pytest.mark.parametrize(
    "counted, expected",
    [
        pytest.param(
            {"req_tx_retry_excd_err": 2, "rx_rdma_mtu_discard_pkts": 4},
            {"retries_exceeded": 2, "rx_drops": 4},
            id="ionic",
        ),
        pytest.param(
            {"PktDrop": 1} | {f"RcvHdrOvr{n}": 5000 * (n == 3) for n in range(160)},
            {"rx_drops": 5001},
            id="hfi1",
        ),
        pytest.param(
            {"req_transport_retries_exceeded": 2, "req_rnr_retries_exceeded": 3},
            {"retries_exceeded": 5},
            id="mlx5",
        ),
        pytest.param(
            {"requester_retries_exceeded": 2, "requester_rnr_nak_retries_exceeded": 3},
            {"retries_exceeded": 5},
            id="mana",
        ),
    ],
)
def test_common_names(host, tree, front_end, counted, expected):
    tree.add_port("a0", hw_counters=counted)
    assert has(readings(poll_of(front_end, host, tree), "a0"), **expected)


@both_front_ends
def test_bnxt_re_s_standard_counters_wrap_and_have_no_ceiling(host, tree, front_end):
    own = {"tx_roce_discards": 0, "rx_roce_discards": 0, "active_qps": 0}
    counters = {"link_downed": 255, "port_rcv_errors": 65535}
    tree.add_port("a0", hw_counters=own, counters=counters, **ETHERNET)
    assert not readings(poll_of(front_end, host, tree), "a0").get("counters_at_ceiling")
