"""GPU use joined to real RDMA processes, and the daemon's default addresses."""

import json

import pytest

from support import gpud
from support.either import group, has, start
from support.gpud import UNKNOWN, Use
from support.owners import Verbs
from support.product import Poller, report

pytestmark = pytest.mark.kernel("6.12")

GIB = 1 << 30
GPU_GAUGES = {"gpu_percent", "gpu_memory_busy_percent", "gpu_memory_bytes"}


def start_daemon(guest, address, release, *uses_by_gpu):
    gpus = [{"bus_id": f"00000000:1{i}:00.0", "uses": uses} for i, uses in enumerate(uses_by_gpu)]
    daemon = guest.start(["python3", "-ISB", gpud.__file__, address, release, json.dumps(gpus)])
    daemon.stdout.until("ready")
    return daemon


@pytest.mark.parametrize(
    "address, release", [("@atopgpud_nvidia", "2.13"), ("127.0.0.1:59123", "2.8")]
)
def test_use_is_merged_over_gpus_and_joined_by_pid(guest, address, release):
    both, vague, left, idle = (Verbs(guest, "open rxe0", "qp 1").pid for _ in range(4))
    daemon = start_daemon(
        guest,
        address,
        release,
        [Use(both, 40, 10), Use(left, state="E"), Use(1)],
        [Use(vague, UNKNOWN, UNKNOWN, 1 << 20)],
        [Use(both, 25, 5, 2 << 20)],
    )
    poller = Poller(guest, "--gpu")
    plugin = start("plugin", guest, gpu="", group_by=["pid", "name"])

    merged = dict(gpus=2, gpu_percent=65, gpu_memory_busy_percent=15, gpu_memory_bytes=6 * GIB)
    single = poller.until(lambda single: has(single.process(both)["gauges"], **merged))
    poll = plugin.until(lambda poll: has(group(poll, "pid", both), **merged))
    assert single.process(both)["gpu_indexes"] == [0, 2]
    assert not single.process(1)
    for gauges in lambda pid: single.process(pid)["gauges"], lambda pid: group(poll, "pid", pid):
        assert GPU_GAUGES & gauges(vague).keys() == {"gpu_memory_bytes"}
        assert has(gauges(vague), gpus=1, gpu_memory_bytes=GIB)
        for pid in left, idle:
            assert not any(gauges(pid).get(name) for name in ["gpus", *GPU_GAUGES])
    assert has(group(poll, "name", "verbs"), gpus=3, gpu_percent=65, gpu_memory_bytes=7 * GIB)

    daemon.stop()

    single = poller.until(lambda single: not single.get("gpus"))
    assert single.process(both)["gauges"]["qp"] == 1
    assert not GPU_GAUGES & single.process(both)["gauges"].keys()


def test_a_process_has_its_load_over_the_interval_not_over_its_life(guest):
    pid = Verbs(guest, "open rxe0", "qp 1").pid
    start_daemon(guest, "@rdma-test", "2.13", [Use(pid, 40, 10, idle_scans=1_000_000)])

    poller = Poller(guest, "--gpu=@rdma-test")

    def gauges(single):
        return single.process(pid)["gauges"]

    single = poller.until(lambda single: gauges(single)["gpu_percent"] >= 1)
    assert has(gauges(single), gpu_percent=40, gpu_memory_busy_percent=10)


def test_the_daemons_pids_are_not_joined_in_another_pid_namespace(guest):
    owner = Verbs(guest, "open rxe0", "qp 1", under=["unshare", "--pid", "--fork", "--mount-proc"])
    # To the daemon, this number means the host's init.
    start_daemon(guest, "@rdma-test", "2.13", [Use(owner.pid)])
    spaces = f"/proc/{owner.process.pid}/ns"
    inside = ["nsenter", f"--pid={spaces}/pid_for_children", f"--mount={spaces}/mnt"]

    single = report(guest, "--gpu=@rdma-test", under=inside)

    gauges = single.process(owner.pid)["gauges"]
    assert gauges["qp"] == 1 and not {"gpus", *GPU_GAUGES} & gauges.keys()
    assert single.find("gpus", index=0)["gauges"]["busy_percent"] == 50
