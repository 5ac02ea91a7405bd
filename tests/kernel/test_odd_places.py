"""Owners with very many groups, QPs on a port that is left out, and a container's sysfs."""

import pytest

from support.either import both_front_ends, by_key, group, has, start
from support.netlink_faults import NetlinkFaults
from support.owners import Verbs
from support.product import Collectd, report
from support.standin import Adapter

IN_GROUPS = """
import os, sys
os.setgroups(range(10**9, 10**9 + int(sys.argv[1])))
os.setuid(65534)
os.execvp(sys.argv[2], sys.argv[2:])
"""


@pytest.mark.kernel("6.12")
@both_front_ends
@pytest.mark.parametrize("count", [6000, 65_000])
def test_a_process_in_many_groups_has_its_name_user_and_memory(guest, front_end, count):
    under = ["python3", "-ISc", IN_GROUPS, count]
    Verbs(guest, "open rxe0", "qp 2", "mr 8192", under=under)

    watcher = start(front_end, guest, group_by=["name", "user"])

    poll = watcher.until(lambda poll: 2 in by_key(poll, "name", "qp").values())
    for by, key in ("name", "verbs"), ("user", "nobody"):
        assert by_key(poll, by, "qp") == {key: 2, "_kernel": 1}
        assert has(group(poll, by, key), pinned_bytes=8192, threads=1)
        assert group(poll, by, key)["resident_bytes"] > 0


@pytest.mark.kernel("6.12")
@pytest.mark.parametrize(
    "flags, line, qps",
    [
        ([], "", 5),
        (["-x", "rxe0:2"], 'ExcludeDevice "rxe0:2"', 2),
        (["-d", "rxe0:1"], 'Device "rxe0:1"', 2),
    ],
    ids=["all", "excluded", "not-selected"],
)
def test_only_the_qps_of_selected_ports_count_in_groups(guest, flags, line, qps):
    netlink = NetlinkFaults(guest)
    guest.run(["touch", netlink.file("second-port")])
    owner = Verbs(guest, "open rxe0", "qp 2 rts", "qp 3 rts ud")

    single = report(guest, *flags, under=netlink.under)
    collectd = Collectd(guest, line, env=netlink.env)

    assert has(single.process(owner.pid)["gauges"], qp=qps, qp_rts=qps)
    poll = collectd.until(lambda poll: group(poll, "name", "verbs")["qp"])
    for device in "", "rxe0":
        assert has(group(poll, "name", "verbs", device), qp=qps, qp_rts=qps)


# Kernels before 2025 showed a device's hw_counters in every network namespace, and crashed when
# they were read in any but the first. Later ones hide them, so the container gets the host's.
CONTAINER = """
    device=$(realpath /sys/class/infiniband/a0)
    mount -t tmpfs none /mnt
    mkdir /mnt/first /mnt/own
    mount --bind $device /mnt/first
    mount -t sysfs sysfs /sys
    mount --bind $device /mnt/own
    mount -t tmpfs none $device
    for entry in /mnt/first/hw_counters $(ls -d /mnt/own/* | grep -v hw_counters); do
        place=$device/${entry##*/}
        if [ -L $entry ]; then cp -d $entry $place; continue; fi
        if [ -d $entry ]; then mkdir $place; else touch $place; fi
        mount --bind $entry $place
    done
    echo ready
    exec sleep 1000
"""


@pytest.mark.kernel("6.12")
def test_device_counters_are_not_read_in_another_network_namespaces_sysfs(guest, standins):
    standins.add(Adapter("a0", device_hw={"submitted_cmds": 7}))
    container = guest.start(["unshare", "--net", "--mount", "sh", "-ec", CONTAINER])
    neighbour = guest.start(["unshare", "--mount", "sh", "-c", "echo ready; exec sleep 1000"])
    for process in container, neighbour:
        process.stdout.until("ready")
    root = f"/proc/{container.pid}/root"
    guest.run(["test", "-f", f"{root}/sys/class/infiniband/a0/hw_counters/submitted_cmds"])

    for flags in [], ["--root", "/"], ["--root", f"/proc/{neighbour.pid}/root"]:
        assert report(guest, *flags).device("a0")["counters"] == {"submitted_cmds": 7}
    commands = standins.tallies()["a0"]["hw"]

    for source in "auto", "sysfs":
        device = report(guest, "--root", root, "--source", source).device("a0")
        assert device["gauges"]["responding"] == 1 and not device.get("counters")
    with Collectd(guest, f'Root "{root}"') as collectd:
        poll = collectd.until(lambda poll: poll["rdma_device-a0/gauge-responding"])
    assert not poll.under("rdma-a0-device")
    assert standins.tallies()["a0"]["hw"] == commands
