"""The host's bytes through the kernel's network stack."""

import pytest

from support.product import report
from support.tree import write


@pytest.fixture
def netdevs(tree):
    tree.add_port("mlx5_0")
    return tree.root / "sys/class/net"


def add(netdevs, name, sent, *folders):
    files = {"statistics/tx_bytes": sent, "statistics/rx_bytes": 2 * sent}
    write(netdevs / name, files | {"ifindex": int.from_bytes(name.encode(), "big") % 2**31})
    for folder in folders:
        (netdevs / name / folder).mkdir(parents=True, exist_ok=True)


def ip_figures(host, tree, kind):
    system = report(host, "--root", tree.root, "--since", tree.root / "since")["system"]
    return {name: value for name, value in system.get(kind, {}).items() if name.startswith("ip_")}


def test_each_byte_is_counted_once(host, tree, netdevs):
    add(netdevs, "ib0", 1, "device")
    add(netdevs, "eth0", 10, "device", "master/bonding")
    add(netdevs, "netvsc", 100, "device")
    add(netdevs, "under_netvsc", 1000, "device", "master/device")
    add(netdevs, "bond0", 10000)
    add(netdevs, "lo", 100000)
    add(netdevs, "uplink", 1000000, "device/infiniband/mlx5_1/hw_counters/rx_write_requests")

    assert ip_figures(host, tree, "counters") == {"ip_tx_bytes": 111, "ip_rx_bytes": 222}


def test_a_netdev_that_appears_brings_no_rise(host, tree, netdevs):
    add(netdevs, "eth0", 10, "device")
    assert ip_figures(host, tree, "rises") == {}
    add(netdevs, "eth0", 15, "device")
    assert ip_figures(host, tree, "rises") == {"ip_tx_bytes": 5, "ip_rx_bytes": 10}
    add(netdevs, "eth1", 10**9, "device")
    assert ip_figures(host, tree, "rises") == {}


def test_they_are_absent_without_since_or_a_netdev(host, tree, netdevs):
    add(netdevs, "lo", 10)
    assert ip_figures(host, tree, "counters") == {}
    add(netdevs, "eth0", 10, "device")
    assert "ip_tx_bytes" not in report(host, "--root", tree.root)["system"]["counters"]
