"""The labels that say what a device is, and where it sits."""

import pytest

from support.product import report
from support.tree import write


@pytest.mark.parametrize(
    "files, labels",
    [
        ({"board_id": "MT_0000000838", "device/numa_node": 0}, ("MT_0000000838", 0)),
        ({"device/numa_node": 3}, (None, 3)),
        ({"board_id": "", "device/numa_node": -1}, (None, None)),
    ],
    ids=["both", "no-board", "no-numa"],
)
def test_board_and_numa_node(host, tree, files, labels):
    tree.add_port("mlx5_0")
    write(tree.devices / "mlx5_0", files)

    device = report(host, "--root", tree.root).device("mlx5_0")

    assert (device.get("board_id"), device.get("numa_node")) == labels


def test_long_labels_come_whole(host, tree):
    board = "Cornelis Omni-Path Host Fabric Interface Adapter 100 Series, one port, PCIe x16"
    firmware = "1.27.0 " + "b" * 300
    tree.add_port("hfi1_0")
    write(tree.devices / "hfi1_0", {"board_id": board, "fw_ver": firmware})

    device = report(host, "--root", tree.root).device("hfi1_0")

    assert (device["board_id"], device["firmware"]) == (board, firmware)
