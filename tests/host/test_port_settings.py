"""A port's MTU, addresses and P_Keys, from saved trees."""

import pytest

from support.cards import INIT, Card
from support.product import report
from support.tree import write


def add_netdev(tree, card, name, **files):
    write(card.function / "net" / name, files)
    (tree.root / "sys/class/net").mkdir(exist_ok=True)
    (tree.root / "sys/class/net" / name).symlink_to(card.function / "net" / name)


def port_of(host, tree, *options):
    return report(host, "--root", tree.root, *options).port("mlx5_0")


def test_an_ethernet_port_has_its_netdev_s_mtu_and_mac(host, tree):
    card = Card(tree, "mlx5_0", 1, ethernet=True)
    add_netdev(tree, card, "p0", mtu=9000, address="0c:42:a1:7b:9d:e3", operstate="down")
    card.set({"pkeys/0": "0xffff"})

    port = port_of(host, tree)

    assert (port["gauges"]["mtu"], port["mac"]) == (9000, "0c:42:a1:7b:9d:e3")
    assert not {"pkeys", "port_guid", "sm_lid"} & port.keys()
    assert port_of(host, tree, "--metric", "mtu")["gauges"] == {"mtu": 9000}


@pytest.mark.parametrize("operstate, mtu", [("up", 2044), ("down", None)])
def test_ipoib_s_mtu_counts_only_while_it_is_up(host, tree, operstate, mtu):
    card = Card(tree, "mlx5_0", 1)
    add_netdev(tree, card, "ib0", mtu=2044, address=":".join(["00"] * 20), operstate=operstate)

    port = port_of(host, tree)

    assert (port["gauges"].get("mtu"), port.get("mac")) == (mtu, None)


@pytest.mark.parametrize(
    "guid, label", [("a088:c203:0012:3456",) * 2, ("0000:0000:0000:0000", None), ("a088", None)]
)
def test_the_port_s_guid_is_the_low_half_of_its_first_gid(host, tree, guid, label):
    Card(tree, "mlx5_0", 1).set({"gids/0": f"fe80:0000:0000:0000:{guid}"})

    assert port_of(host, tree, "--preset", "lean").get("port_guid") == label


@pytest.mark.parametrize(
    "table, label",
    [
        ("0xffff 0x0000", "0xffff"),
        ("0xffff 0x8003 0x0002 0x8000", "0xffff,0x0002,0x8003"),
        ("0x8002 0x0000 0x0000 0x0000 0x7fff", "0x8002,0x7fff"),
        ("0x0000", None),
        ("0xffff junk 0x8002", None),
    ],
    ids=["default", "sorted", "gap", "empty", "unreadable"],
)
def test_pkeys(host, tree, table, label):
    files = {f"pkeys/{index}": pkey for index, pkey in enumerate(table.split())}
    Card(tree, "mlx5_0", 1).set(files, {"sm_lid": "0x11"})

    port = port_of(host, tree)

    assert (port.get("pkeys"), port["sm_lid"]) == (label, 17)
    assert "pkeys" not in port["gauges"]


def test_a_port_that_no_subnet_manager_has_set_up_has_no_pkeys(host, tree):
    Card(tree, "mlx5_0", 1).set(INIT, {"pkeys/0": "0xffff", "sm_lid": "0x0"})

    assert not {"pkeys", "sm_lid"} & port_of(host, tree).keys()
