"""The stand-in adapters are what the other tests take them for, as sysfs and the tools see them."""

import json
import os
import re
import struct

import pytest

from support.machine import eventually
from support.standin import (
    CAP_CM,
    CAP_SM_DISABLED,
    DOWN,
    GBPS,
    NO_CABLE,
    Adapter,
    Bnxt,
    InfiniBand,
    Multiplane,
    Roce,
    Switchdev,
)


def read(guest, *paths):
    files = [f"/sys/class/infiniband/{path}" for path in paths]
    return guest.run(["cat", *files]).stdout.splitlines()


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


def ethtool(guest, standins, *arguments):
    """The answer of `ethtool` for p0, with its statistics, and what that cost under RTNL."""
    before = standins.firmware("a0")
    answer = guest.run(["ethtool", "--include-statistics", "--json", *arguments]).stdout
    commands, under_rtnl = (new - old for new, old in zip(standins.firmware("a0"), before))
    assert commands == under_rtnl
    return json.loads(answer)[0], commands


def test_mlx5_s_standard_statistics_repeat_its_own_at_their_prices(guest, standins):
    standins.add(Roce("a0", "p0", ethtool={"rx_pause_ctrl_phy": 3, "rx_corrected_bits_phy": 4}))

    answer, commands = ethtool(guest, standins, "--show-pause", "p0")
    assert (answer["statistics"], commands) == ({"tx_pause_frames": 0, "rx_pause_frames": 3}, 2)
    answer, commands = ethtool(guest, standins, "--show-fec", "p0")
    assert (answer["statistics"], commands) == ({"corrected_bits": {"total": 4}}, 4)

    standins.do("a0:1 fec uncorrectable_blocks 5", "a0:1 add uncorrectable_blocks 1")
    answer, _ = ethtool(guest, standins, "--show-fec", "p0")
    assert answer["statistics"]["uncorrectable_blocks"] == {"total": 6}


def test_bnxt_answers_from_memory(guest, standins):
    standins.add(Bnxt("a0", "p0", ethtool={"rx_fec_uncorrectable_blocks": 7}))
    answer, commands = ethtool(guest, standins, "--show-fec", "p0")
    assert (answer["statistics"]["uncorrectable_blocks"], commands) == ({"total": 7}, 0)


def test_a_driver_without_standard_statistics(guest, standins):
    standins.add(Roce("a0", "p0", few_hooks=True))
    answer, commands = ethtool(guest, standins, "--show-pause", "p0")
    assert (answer["statistics"], commands) == ({}, 1)


def test_a_card_s_model(guest, standins):
    standins.add(InfiniBand("a0"))
    standins.do("a0 pci_id 0x15b3 0x101e")
    assert_files(guest, {"a0/device/vendor": "0x15b3", "a0/device/device": "0x101e"})


def test_why_a_link_is_down(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do(f"a0:1 down_reason {NO_CABLE}")
    assert "Link detected: yes\n" in guest.run(["ethtool", "p0"]).stdout
    standins.ip("link set p0 carrier off")
    assert "Link detected: no (No cable)\n" in guest.run(["ethtool", "p0"]).stdout


# Debian 12's `ethtool` is older than the count of link downs, so this sends LINKSTATE_GET itself.
GET_LINK_STATE = """
import socket, struct
def attribute(kind, data):
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)
def ask(family, command, data):
    link.send(struct.pack("IHHIIBBH", 20 + len(data), family, 1, 1, 0, command, 1, 0) + data)
    return link.recv(65536)
link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)
reply = ask(16, 3, attribute(2, b"ethtool\\0"))
family, = struct.unpack_from("H", reply, reply.index(struct.pack("HH", 6, 1), 20) + 4)
header = attribute(2, b"p0\\0") + attribute(3, struct.pack("I", 4))
reply = ask(family, 6, attribute(0x8001, header))
print(*struct.unpack_from("I", reply, reply.index(struct.pack("HH", 8, 7), 20) + 4))
"""


@pytest.mark.kernel("6.12")
def test_mlx5_s_count_of_link_downs_is_0_when_its_command_fails(guest, standins):
    def link_downs():
        return int(guest.run(["/usr/bin/python3", "-I", "-S", "-c", GET_LINK_STATE]).stdout)

    function = Roce("a0", "p0", ethtool={"link_down_events_phy": 8})
    standins.add(function)
    standins.flap(function)
    assert link_downs() == 9
    standins.do("a0 fail link_state")
    assert link_downs() == 0


def reporters(guest, address):
    command = ["devlink", "-j", "health", "show"]
    found = json.loads(guest.run(command).stdout)["health"][f"pci/{address}"]
    return {r["reporter"]: (r["state"], r["error"], r["recover"]) for r in found}


def test_devlink_s_reporters_outlive_the_rdma_device(guest, standins):
    function = InfiniBand("a0")
    standins.add(function)
    standins.do(f"{function.address} report fw", f"{function.address} report fw_fatal", "a0 unload")
    counted = {"fw": ("error", 1, 0), "fw_fatal": ("healthy", 1, 1), "vnic": ("healthy", 0, 0)}
    assert "a0" not in listing(guest, "")
    assert reporters(guest, function.address) == counted
    standins.add(function)
    assert target(guest, "a0/device") == function.address
    assert reporters(guest, function.address) == counted


def start_and_see_it_wait(guest, command):
    process = guest.start(command)
    stack = ["busybox", "cat", f"/proc/{process.pid}/stack"]
    eventually(lambda: re.search("devlink_|query_port", guest.run(stack).stdout), "it to wait")
    return process


def test_a_recovery_holds_up_only_its_own_function(guest, standins):
    sick, well = InfiniBand("a0"), Bnxt("a1", "p0")
    standins.add(sick, well)
    ask = "devlink health show pci/{} reporter fw".format
    with standins.holding(sick.address):
        waiting = start_and_see_it_wait(guest, ask(sick.address).split())
        assert "error 0" in guest.run(ask(well.address).split()).stdout
    assert waiting.wait().status == 0


def test_bnxt_s_port_query_waits_for_rtnl_and_mlx5_s_does_not(guest, standins):
    standins.add(Bnxt("a0", "p0"), Roce("a1", "p1"))
    with standins.holding("rtnl"):
        waiting = start_and_see_it_wait(guest, ["cat", "/sys/class/infiniband/a0/ports/1/state"])
        assert read(guest, "a1/ports/1/state") == ["4: ACTIVE"]
    assert waiting.wait().stdout == "4: ACTIVE\n"


def test_an_infiniband_port_s_addresses(guest, standins):
    standins.add(InfiniBand("a0", guid=0xA088C20300123456))
    standins.do("a0:1 lid 17 3", "a0:1 pkey 1 0x8002", "a0 firmware 28.39.1002")
    link = json.loads(guest.run(["rdma", "-j", "link", "show", "a0/1"]).stdout)[0]
    assert (link["lid"], link["sm_lid"]) == (17, 3)
    before, _ = standins.firmware("a0")
    expected = {
        "a0/fw_ver": "28.39.1002",
        "a0/ports/1/gids/0": "fe80:0000:0000:0000:a088:c203:0012:3456",
        "a0/ports/1/pkeys/0": "0xffff",
        "a0/ports/1/pkeys/1": "0x8002",
        "a0/ports/1/pkeys/127": "0x0000",
    }
    assert_files(guest, expected)
    assert standins.firmware("a0") == (before + 3, 0)
