"""The six groupings, their cap, and that each adds up to the device's total."""

import json
import random

import pytest

from support.either import GROUPINGS, both_front_ends, by_key, group, has, start
from support.owners import Verbs
from support.product import report

V1, V2 = "/run/cgroup-v1", "/sys/fs/cgroup"
POD = "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"
SYSTEMD_POD = POD.replace("-", "_")
CONTAINER = "5d" * 32

# Where a process is, and its job and pod there.
PLACES = [
    (V2, "system.slice/slurmstepd.scope/job_815/step_0/user/task_0", "815", None),
    (V2, "system.slice/node7_slurmstepd.scope/job_816/step_batch", "816", None),
    (V2, "system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0", "sEKNKTV3WPV500", None),
    (V1, "slurm/uid_1000/job_817/step_0", "817", None),
    (V1, "slurm_node7/uid_1000/job_818", "818", None),
    (V2, f"kubepods/burstable/pod{POD}/{CONTAINER}", None, POD),
    (V1, f"kubepods/pod{POD}/{CONTAINER}", None, POD),
    (V2, f"kubepods.slice/kubepods-pod{SYSTEMD_POD}.slice/crio-{CONTAINER}.scope", None, POD),
    (
        V1,
        "kubepods.slice/kubepods-besteffort.slice/"
        f"kubepods-besteffort-pod{SYSTEMD_POD}.slice/cri-containerd-{CONTAINER}.scope",
        None,
        POD,
    ),
    (V2, "system.slice/slurmstepd.scope/system", None, None),
    (V2, "user.slice/job_819", None, None),
]


@pytest.fixture
def place(guest):
    """Moves a process into a cgroup of either version."""
    guest.run(f"mkdir -p {V1} && mount -t cgroup -o freezer none {V1}")
    earlier = list(guest.processes)

    def move(owner, mount, path):
        guest.run(f"mkdir -p {mount}/{path} && echo {owner.pid} > {mount}/{path}/cgroup.procs")

    yield move
    guest.kill_processes(keep=earlier)
    guest.run(f"find {V1} {V2} -mindepth 1 -type d -delete; umount {V1}")


def test_jobs_and_pods_come_from_cgroup_paths(guest, place):
    owners = [Verbs(guest, "open rxe0", "qp 1") for _ in PLACES]
    for owner, (mount, path, _, _) in zip(owners, PLACES):
        place(owner, mount, path)

    single = report(guest, "-g", "pid", "-g", "job", "-g", "pod", "-g", "cgroup")
    poll = start("plugin", guest, group_by=["job", "pod"]).until(lambda p: by_key(p, "job", "qp"))

    for owner, (mount, path, job, pod) in zip(owners, PLACES):
        process = single.process(owner.pid)
        assert (process.get("job"), process.get("pod")) == (job, pod), path
        if mount == V2:
            assert single.group("cgroup", f"/{path}")["gauges"]["qp"] == 1
    jobs = {job: 1 for _, _, job, _ in PLACES if job} | {"_none": 6, "_kernel": 1}
    pods = {POD: 4, "_none": 7, "_kernel": 1}
    for by, wanted in ("job", jobs), ("pod", pods):
        assert {key: single.group(by, key)["gauges"]["qp"] for key in wanted} == wanted
        assert by_key(poll, by, "qp") == wanted


@pytest.mark.kernel("6.12")
def test_a_job_on_eight_adapters_has_its_memory_counted_once(guest, add_hooked, place):
    devices = [add_hooked().name for _ in range(8)]
    ranks = [Verbs(guest), Verbs(guest)]
    for rank in ranks:
        place(rank, *PLACES[0][:2])
        rank.do(*(c for name in devices for c in (f"open {name}", "qp 2", "mr 65536")))
    processes = [report(guest).process(rank.pid)["gauges"] for rank in ranks]

    for front_end in "poller", "plugin":
        with start(front_end, guest, group_by="job") as watcher:
            poll = watcher.until(lambda poll: group(poll, "job", 815)["qp"] == 32)

        assert all(group(poll, "job", 815, name)["qp"] == 4 for name in devices)
        job = group(poll, "job", 815)
        assert has(job, processes=2, threads=2, pinned_bytes=16 * 65536)
        assert job["virtual_bytes"] == sum(process["virtual_bytes"] for process in processes)


@pytest.mark.kernel("6.12")
@both_front_ends
def test_groups_past_the_cap_are_summed_and_a_shown_group_stays(guest, front_end):
    def owner(name, qps):
        started = Verbs(guest)
        started.rename(name)
        started.do("open rxe0", f"qp {qps}")
        return started

    def await_groups(**wanted):
        watcher.until(lambda poll: by_key(poll, "name", "qp") == wanted | {"_kernel": 1})

    first, _ = owner(b"first", 1), owner(b"second", 2)
    watcher = start(front_end, guest, group_by="name", max_groups=2)
    await_groups(first=1, second=2)

    owner(b"large", 20), owner(b"larger", 30)
    await_groups(first=1, second=2, _other=50)
    assert group(watcher.history[-1], "name", "_other")["processes"] == 2

    first.exit()
    await_groups(larger=30, second=2, _other=20)


@pytest.mark.kernel("6.12")
@both_front_ends
def test_readings_by_device_can_be_left_out(guest, front_end):
    Verbs(guest, "open rxe0", "qp 2")

    watcher = start(front_end, guest, group_by="name", group_devices="false")

    poll = watcher.until(lambda poll: group(poll, "name", "verbs")["qp"] == 2)
    assert not [name for name in poll if "by_name_device" in name]


def populate(guest, place, devices, rng):
    """Owners of every sort, in numbers and places that the seed decides."""
    for _ in range(7):
        owner = Verbs(guest, user=rng.choice([None, "nobody", "54321"]))
        owner.rename(rng.choice([b"train", b"serve", b"a-b", b"\xff", b"_other", b"_none"]))
        place(owner, *rng.choice(PLACES)[:2])
        for device in rng.sample(devices, rng.randint(1, len(devices))):
            objects = [f"{kind} {rng.randint(0, 4)}" for kind in ("pd", "cq", "qp")]
            objects += ["qp 1 rts", "qp 1 err", f"mr {rng.randint(1, 9999)}"]
            objects = rng.sample(objects, rng.randint(1, len(objects)))
            owner.do(f"open {device}", *objects)
            with owner.thread(rng.choice(["park", "leave"])):
                owner.do(*[f"open {device}"] * rng.randint(0, 1), *objects)


def kernel_totals(guest, device):
    def listing(kind):
        everything = json.loads(guest.run(f"rdma -j resource show {kind}").stdout)
        return [entry for entry in everything if entry["ifname"] == device]

    found = {kind: listing(kind) for kind in ("qp", "cq", "pd", "mr")}
    return {kind: len(entries) for kind, entries in found.items()} | {
        "qp_rts": sum(qp["state"] == "RTS" for qp in found["qp"]),
        "qp_error": sum(qp["state"] == "ERR" for qp in found["qp"]),
        "mr_bytes": sum(mr["mrlen"] for mr in found["mr"]),
    }


@pytest.mark.parametrize(
    "seed, cap", [(1, 100), pytest.param(2, 2, marks=pytest.mark.kernel("6.12"))]
)
def test_every_grouping_adds_up_to_the_devices_total(guest, hook0, place, seed, cap):
    devices = ["rxe0", "hook0"]
    populate(guest, place, devices, random.Random(seed))
    totals = {device: kernel_totals(guest, device) for device in devices}

    for front_end in "poller", "plugin":
        with start(front_end, guest, interval=0.5, group_by=GROUPINGS, max_groups=cap) as watcher:
            poll = watcher.until(lambda p: all(by_key(p, "pid", "qp", d) for d in devices))

        for by in GROUPINGS:
            for gauge in totals["rxe0"]:
                shares = {d: sum(by_key(poll, by, gauge, d).values()) for d in devices}
                assert shares == {d: totals[d][gauge] for d in devices}, (front_end, by, gauge)
                assert sum(by_key(poll, by, gauge).values()) == sum(shares.values())
            assert sum(by_key(poll, by, "processes").values()) == 7, (front_end, by)
