"""The labels that say what a device is, and where it sits."""

import re

import pytest

from support.cards import Card
from support.either import both_front_ends, start
from support.product import PATIENT, rdmastat, report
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


def test_the_slot_is_the_nearest_one_above_the_function(host, tree):
    own, behind_switch, without = (Card(tree, f"mlx5_{n}", n + 1) for n in range(3))
    slots = {
        "3": own.upstream.name[:-2],
        "17": own.address[:-2],
        "PCIe4": behind_switch.upstream.name[:7],  # a slot that has a whole bus
        "9": "0000:f0:00",
        "empty": "",
    }
    write(tree.root / "sys/bus/pci/slots", {f"{name}/address": at for name, at in slots.items()})

    result = report(host, "--root", tree.root)

    found = [result.device(card.name).get("slot") for card in (own, behind_switch, without)]
    assert found == ["17", "PCIe4", None]


@both_front_ends
@pytest.mark.parametrize(
    "options, wanted",
    [
        ({}, {"firmware_28_39_1002": 1}),
        ({"metric": "firmware_*"}, {"firmware_28_39_1002": 1}),
        ({"exclude_metric": "firmware_*"}, {}),
        ({"preset": "lean"}, {}),
    ],
)
def test_the_firmware_version_is_a_gauge_in_every_poll(host, tree, front_end, options, wanted):
    tree.add_port("mlx5_0")
    write(tree.devices / "mlx5_0", {"fw_ver": "28.39.1002"})

    running = start(front_end, host, root=tree.root, **options)

    for _ in range(3):
        gauges = running.next().under("rdma_device-mlx5_0")
        assert {name: value for name, value in gauges.items() if "firmware" in name} == wanted


@pytest.mark.parametrize("form", ["prometheus", "influx"])
def test_formats_with_labels_have_versions_only_as_labels(host, tree, form):
    tree.add_port("mlx5_0")
    write(tree.root, {"proc/sys/kernel/osrelease": "5.14.0-427.el9.x86_64"})

    text = rdmastat(host, "--root", tree.root, "-f", form, *PATIENT).stdout

    assert re.search(r"rdma_device_info.*firmware=\"?1\.2\.3", text)
    assert re.search(r"rdma_host_info.*kernel=\"?5\.14\.0-427", text)
    assert "firmware_1" not in text


@pytest.mark.parametrize(
    "board, files, role",
    [
        ("MT_0000001121", {}, "management"),
        ("NVD0000000079", {}, "management"),
        ("MT_0000000838", {}, None),
        ("MT_0000000838", {"sriov_vf_msix_count": 0}, "vf"),
        ("MT_0000000838", {"device": "0x101e"}, None),
    ],
    ids=["b200", "b300", "rail", "vf-being-removed", "vf-of-a-guest"],
)
def test_roles(host, tree, board, files, role):
    write(Card(tree, "mlx5_0", 1, board=board).function, files)

    assert report(host, "--root", tree.root).port("mlx5_0").get("role") == role


@pytest.mark.parametrize("folders", [["."], ["ports/1"], [".", "ports/1"]], ids=" ".join)
def test_efa_s_unanswered_commands_are_the_device_s_wherever_they_are_listed(host, tree, folders):
    tree.add_port("efa_0")
    for folder in folders:
        write(tree.devices / "efa_0" / folder, {"hw_counters/no_completion_cmds": 3})

    result = report(host, "--root", tree.root)

    assert result.device("efa_0")["counters"]["firmware_errors"] == 3
    assert "firmware_errors" not in result.port("efa_0").get("counters", {})
