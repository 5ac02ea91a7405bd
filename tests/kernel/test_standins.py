"""The stand-in adapters are what the other tests take them for, as sysfs and the tools see them."""

import json
import os
import struct

import pytest

from support.machine import eventually
from support.standin import (
    CAP_CM,
    CAP_SM_DISABLED,
    DOWN,
    GBPS,
    Adapter,
    Multiplane,
    Roce,
    Switchdev,
)


def read(guest, *paths):
    return guest.run(["cat", *(f"/sys/class/infiniband/{path}" for path in paths)]).stdout.split(
        "\n"
    )[:-1]


def assert_files(guest, expected):
    assert dict(zip(expected, read(guest, *expected))) == expected


def listing(guest, path):
    return guest.run(["ls", f"/sys/class/infiniband/{path}"]).stdout.split()


def target(guest, path):
    return os.path.basename(guest.run(["realpath", f"/sys/class/infiniband/{path}"]).stdout.strip())


def links(guest, device):
    """The state and the netdev of each port, by `rdma`."""
    found = json.loads(guest.run(["rdma", "-j", "link", "show"]).stdout)
    return {i["port"]: (i["state"], i.get("netdev")) for i in found if i["ifname"] == device}


def statistics(guest, netdev):
    lines = guest.run(["ethtool", "-S", netdev]).stdout.splitlines()[1:]
    return [(name.strip(), int(value)) for name, value in (line.split(":") for line in lines)]


def test_counters_and_link(guest, standins):
    pma = {"port_xmit_data": 2**40, "link_downed": 300, "excessive_buffer_overrun_errors": 3}
    standins.add(
        Adapter("wide", hw={"RNR received": 7}, device_hw={"cmds": 9}, pma=pma, ports=2),
        Adapter("narrow", pma=pma, pma_width=32),
        Adapter("switch", pma={"symbol_error": 5}, ports=0),
    )
    standins.do(f"wide:2 state {DOWN}", f"wide:1 speed {GBPS[400]}")
    expected = {
        "wide/ports/2/hw_counters/RNR received": "7",
        "wide/hw_counters/cmds": "9",
        "wide/ports/1/counters/port_xmit_data": str(2**40),
        "wide/ports/1/counters/link_downed": "255",
        "wide/ports/1/counters/excessive_buffer_overrun_errors": "3",
        "wide/ports/1/rate": "400 Gb/sec (4X NDR)",
        "wide/ports/2/state": "1: DOWN",
        "narrow/ports/1/counters/port_xmit_data": str(2**32 - 1),
        "switch/ports/0/counters/symbol_error": "5",
    }
    assert_files(guest, expected)


def test_a_burst_adds_its_rate_times_its_length(guest, standins):
    standins.add(Adapter("a0", hw={"bytes": 5}))
    standins.do("a0:1 burst bytes 1000000 10 50 0")
    eventually(lambda: read(guest, "a0/ports/1/hw_counters/bytes") == ["50005"], "the burst")


def test_a_hung_caller_outlives_sigkill_until_released(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}))
    standins.do("a0 hang all")
    reader = guest.start(["rdma", "statistic", "show", "link", "a0/1"])
    eventually(lambda: standins.tallies()["a0"]["waiting"], "the reader to hang")
    reader.kill()
    assert "State:\tD" in guest.run(["cat", f"/proc/{reader.pid}/status"]).stdout
    standins.do("a0 hang none")
    assert reader.wait().status == -9
    assert standins.commands("a0") == 1


def test_netdev(guest, standins):
    standins.add(Adapter("a0", ethtool={"rx_pause_ctrl_phy": 3}))
    assert "netdev a0p1" in guest.run(["rdma", "link", "show", "a0/1"]).stdout


def test_ethtool_statistics_change_their_names(guest, standins):
    standins.add(Adapter("a0", ethtool={"a": 1, "b": 2, "c": 3}))
    standins.do("a0:1 rename c d", "a0:1 forget a", "a0:1 ethtool e 5")
    assert statistics(guest, "a0p1") == [("b", 2), ("d", 3), ("e", 5)]


def test_a_roce_port_follows_its_netdev(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 mbps 800000")
    assert "Speed: 800000Mb/s" in guest.run(["ethtool", "p0"]).stdout
    assert links(guest, "a0") == {1: ("ACTIVE", "p0")}
    assert (target(guest, "a0/device"), target(guest, "a0/device/driver")) == (
        "0000:03:00.0",
        "mlx5_core",
    )
    expected = {
        "a0/ports/1/rate": "200 Gb/sec (4X HDR)",
        "a0/ports/1/gid_attrs/ndevs/0": "p0",
        "a0/ports/1/gid_attrs/types/1": "RoCE v2",
        "a0/device/net/p0/phys_port_name": "p0",
    }
    assert_files(guest, expected)

    standins.ip("link set p0 carrier off")
    assert links(guest, "a0") == {1: ("DOWN", "p0")}
    assert read(guest, "a0/device/net/p0/speed") == ["-1"]


def test_switchdev(guest, standins):
    standins.add(Switchdev("sw", ports=300, pma={"port_xmit_data": 1000}))
    standins.do("sw:1-300 hw vport_out_of_sequence 7", "sw hw out_of_sequence 9")

    unused = {number: ("DOWN", None) for number in range(1, 301)}
    used = {2: ("ACTIVE", "pf0vf0"), 3: ("ACTIVE", "pf0vf1"), 300: ("ACTIVE", "p0")}
    assert links(guest, "sw") == unused | used
    expected = {f"sw/ports/{n}/counters/port_xmit_data": "1000" for n in (1, 2, 150, 300)}
    expected |= {f"sw/ports/{n}/hw_counters/vport_out_of_sequence": "0" for n in (1, 150, 300)}
    expected |= {
        "sw/ports/2/hw_counters/vport_out_of_sequence": "7",
        "sw/hw_counters/out_of_sequence": "9",
        "sw/ports/2/link_layer": "Ethernet",
        "sw/ports/150/phys_state": "3: Disabled",
        "sw/device/net/pf0vf1/phys_port_name": "pf0vf1",
        "sw/device/net/pf0vf1/dev_port": "0",
        "sw/device/net/p0/speed": "200000",
    }
    assert_files(guest, expected)
    assert (
        listing(guest, "sw/ports/300/gids") == listing(guest, "sw/ports/300/gid_attrs/ndevs") == []
    )
    assert (
        len(set(read(guest, *(f"sw/device/net/{n}/phys_switch_id" for n in ("p0", "pf0vf0"))))) == 1
    )
    assert guest.run(["cat", "/sys/class/net/pf0vf0/speed"], check=False).status

    standins.ip("link set pf0vf0 down")
    standins.do("sw:3 unplug")
    assert links(guest, "sw") == unused | {2: ("DOWN", "pf0vf0"), 300: used[300]}


def test_a_bond_names_its_first_member(guest, standins):
    def speeds():
        return read(guest, "b0/ports/1/rate", "b0/device/net/p0/master/speed")

    standins.add_bond("b0")
    standins.do("p1:1 ethtool rx_pause_ctrl_phy 12")
    assert ("rx_pause_ctrl_phy", 12) in statistics(guest, "p1")
    assert links(guest, "b0") == {1: ("ACTIVE", "p0")}
    assert listing(guest, "b0/device/net") == ["p0"]
    assert read(guest, "b0/ports/1/gid_attrs/ndevs/0") == ["bond0"]
    assert speeds() == ["200 Gb/sec (4X HDR)", "400000"]

    standins.set_member("p0", up=False)
    assert links(guest, "b0") == {1: ("ACTIVE", "p0")}
    assert speeds() == ["40 Gb/sec (4X QDR)", "200000"]

    standins.set_member("p1", up=False)
    assert links(guest, "b0") == {1: ("DOWN", "p0")}


def test_an_active_backup_bond_names_its_active_member(guest, standins):
    standins.add_bond("b0", mode="active-backup")
    assert links(guest, "b0") == {1: ("ACTIVE", "p0")}
    assert read(guest, "b0/device/net/p0/master/speed") == ["200000"]
    standins.set_member("p0", up=False)
    assert links(guest, "b0") == {1: ("ACTIVE", "p1")}


def test_planes_in_sysfs(guest, standins):
    standins.add(Multiplane("a0", pma={"port_xmit_data": 1000}))
    assert listing(guest, "a0/device/infiniband") == ["a0", "smi0"]
    assert listing(guest, "smi0/ports") == ["1", "2", "3", "4"]
    assert "hw_counters" not in listing(guest, "smi0/ports/1") + listing(guest, "smi0")
    assert read(guest, "smi0/node_guid") == read(guest, "a0/node_guid")
    assert read(guest, "smi0/ports/4/counters/port_xmit_data") == ["250"]
    masks = read(guest, "a0/ports/1/cap_mask", "smi0/ports/1/cap_mask")
    telling = CAP_CM | CAP_SM_DISABLED
    assert [int(mask, 16) & telling for mask in masks] == [telling, 0]


# Debian 12's `rdma` is older than sub-devices, so this dumps the devices itself, up to NLMSG_DONE.
DUMP_DEVICES = """
import socket, struct
link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 20)
link.send(struct.pack("IHHII", 16, 5 << 10 | 1, 0x301, 1, 0))
while (reply := link.recv(65536))[4:6] != struct.pack("H", 3):
    print(reply.hex())
"""
DEV_TYPE, PARENT_NAME, TYPE_SMI = 99, 100, 1


@pytest.mark.kernel("6.12")
def test_netlink_names_a_sub_device_s_type_and_parent(guest, standins):
    standins.add(Multiplane("a0"))
    dump = bytes.fromhex(guest.run(["/usr/bin/python3", "-I", "-S", "-c", DUMP_DEVICES]).stdout)
    assert dump.count(struct.pack("HHB", 5, DEV_TYPE, TYPE_SMI)) == 1
    assert dump.count(struct.pack("HH", 7, PARENT_NAME) + b"a0\0") == 1
    standins.do("smi0 remove")
    assert listing(guest, "a0/device/infiniband") == ["a0"]


def test_only_sysfs_names_the_netdev_of_a_virtual_function_in_a_pod(guest, standins):
    function = Roce("vf", "v0p1", "0000:03:00.2", physfn="pf")
    standins.add(Roce("pf", "p0"), function)
    assert target(guest, "vf/device/physfn") == "0000:03:00.0"
    assert listing(guest, "vf/device/net") == ["v0p1"]

    standins.move_to_pod(function)
    assert links(guest, "vf") == {1: ("ACTIVE", None)}
    assert read(guest, "vf/ports/1/gid_attrs/ndevs/0") == ["eth0"]
    assert listing(guest, "vf/device/net") == []
