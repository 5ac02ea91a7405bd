"""GPU use joined to real RDMA processes, from each source, and the daemon's default addresses."""

import json
import pytest

from support import gpud
from support.either import group, has, start
from support.gpud import UNKNOWN, Use
from support.gpus import GIB, GPU_IS_LOST, H100, NOT_SUPPORTED, OTHER_H100, AmdTree, Nvml
from support.owners import Verbs
from support.product import Poller, report

pytestmark = pytest.mark.kernel("6.12")

GPU_GAUGES = {"gpu_percent", "gpu_memory_busy_percent", "gpu_memory_bytes"}


def start_daemon(guest, address, release, *uses_by_gpu):
    gpus = [{"bus_id": f"00000000:1{i}:00.0", "uses": uses} for i, uses in enumerate(uses_by_gpu)]
    daemon = guest.start(["python3", "-ISB", gpud.__file__, address, release, json.dumps(gpus)])
    daemon.stdout.until("ready")
    return daemon


def gpu_gauges(gauges):
    return {name: value for name, value in gauges.items() if name in {"gpus", *GPU_GAUGES}}


def test_use_is_merged_over_gpus_and_joined_by_pid(guest):
    both, vague, left, idle = (Verbs(guest, "open rxe0", "qp 1").pid for _ in range(4))
    daemon = start_daemon(
        guest,
        "@atopgpud_nvidia",
        "2.13",
        [Use(both, 40, 10), Use(left, state="E"), Use(1)],
        [Use(vague, UNKNOWN, UNKNOWN, 1 << 20), Use(1)],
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


def test_before_2_13_only_a_process_that_has_a_gpu_to_itself_has_a_load(guest):
    alone, sharing = (Verbs(guest, "open rxe0", "qp 1").pid for _ in range(2))
    # 89 is the mean over the process's life. The GPUs are at 50.
    uses = [Use(alone, 89, 89)], [Use(sharing, 89, 89), Use(1)]
    start_daemon(guest, "127.0.0.1:59123", "2.8", *uses)

    single = report(guest, "--gpu")

    memory = dict(gpus=1, gpu_memory_bytes=4 * GIB)
    load = dict(gpu_percent=50, gpu_memory_busy_percent=20)
    assert gpu_gauges(single.process(alone)["gauges"]) == memory | load
    assert gpu_gauges(single.process(sharing)["gauges"]) == memory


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


def test_nvml_is_joined_with_the_owners(guest):
    pids = [Verbs(guest, "open rxe0", "qp 1").pid for _ in range(5)]
    both, resting, in_mig, on_lost, without = pids
    crowd = [f"process {pid} 1" for pid in range(100_000, 100_200)]
    crowd += [f"sample {pid} 0 0 1" for pid in range(100_000, 100_200)]
    lines = [
        *[H100, *crowd, f"process {both} 4096", f"process {resting} -1"],
        *[f"sample {both} 30 8 600", f"sample {both} 50 12 100", f"sample {resting} 99 99 5000"],
        *[OTHER_H100, f"process {both} 2048", f"sample {both} 25 5 100"],
        *[H100, "mig 0", "process 1 1", f"process {in_mig} 1024"],
        *[H100, f"process {on_lost} 1024", f"fail nvmlDeviceGetProcessUtilization {NOT_SUPPORTED}"],
    ]
    nvml = Nvml(guest.folder(), *lines)
    wanted = {
        both: dict(gpus=2, gpu_percent=65, gpu_memory_busy_percent=15, gpu_memory_bytes=6 * GIB),
        resting: dict(gpus=1, gpu_percent=0, gpu_memory_busy_percent=0),
        in_mig: dict(gpus=1, gpu_memory_bytes=GIB),
        on_lost: dict(gpus=1, gpu_percent=50, gpu_memory_busy_percent=20, gpu_memory_bytes=GIB),
        without: dict(gpus=0),
    }

    def joined(poll):
        return {pid: gpu_gauges(group(poll, "pid", pid)) for pid in pids}

    watchers = [
        start(front_end, guest, env=nvml.env, gpu="nvml", group_by="pid")
        for front_end in ("poller", "plugin")
    ]
    for watcher in watchers:
        assert joined(watcher.until(lambda poll: all(joined(poll).values()))) == wanted

    nvml.set(*lines, f"fail all {GPU_IS_LOST}")

    # Nobody knows any more that a process uses no GPU.
    for watcher in watchers:
        poll = watcher.until(lambda poll: poll.under("rdma_gpu-0") and not poll.under("rdma_gpu-3"))
        assert joined(poll) == wanted | {on_lost: {}, without: {}}


def test_an_owners_gpu_gauges_stand_between_the_reads_of_a_slow_nvml(guest):
    pid = Verbs(guest, "open rxe0", "qp 1").pid
    nvml = Nvml(guest.folder(), "delay 1000", H100, f"process {pid} 1024")

    with start("plugin", guest, env=nvml.env, gpu="nvml", group_by="pid") as watcher:
        watcher.until(lambda poll: group(poll, "pid", pid)["gpus"])
        for _ in range(5):
            assert group(watcher.next(), "pid", pid).keys() >= {"gpus", *GPU_GAUGES}


def test_amdgpu_is_joined_with_the_owners(guest):
    pids = alone, sharing, without = [Verbs(guest, "open rxe0", "qp 1").pid for _ in range(3)]
    root = guest.folder()
    amd = AmdTree(root)
    (root / "proc").symlink_to("/proc")
    (root / "sys/class/infiniband").symlink_to("/sys/class/infiniband")
    amd.add_gpu("0001:0a:00.0", 31, 32, 33, busy=70)
    amd.add_gpu("0000:c5:1f.0", 11)
    amd.add_process(alone, {32: GIB, 33: 2 * GIB})
    amd.add_process(sharing, {11: GIB})
    amd.add_process(1, {11: GIB})
    amd.add_process(without, {})

    single = report(guest, "--gpu=amdgpu", "--root", root)

    assert [gpu_gauges(single.process(pid)["gauges"]) for pid in pids] == [
        dict(gpus=1, gpu_percent=70, gpu_memory_busy_percent=20, gpu_memory_bytes=3 * GIB),
        dict(gpus=1, gpu_memory_bytes=GIB),
        dict(gpus=0),
    ]
    assert [single.process(pid).get("gpu_indexes") for pid in pids] == [[1], [0], None]
