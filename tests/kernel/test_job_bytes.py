"""A job's bytes beside daemons and other jobs, its idle time, and its memlock limit."""

import re

import pytest

from support.either import both_front_ends, by_key, group, has, start
from support.owners import Verbs, in_cgroup, in_job
from support.product import rdmastat, report

newest_kernel = pytest.mark.kernel("6.12")


def named(guest, name, *commands, **options):
    return Verbs(guest, f"name {name.encode().hex()}", "open hook0", *commands, **options)


def send(watcher, device, amount):
    """Returns the first poll that has these bytes, and the one packet that they are said to be."""
    sent = watcher.fresh()["rdma-hook0-1/derive-tx_bytes"] + amount
    device.count(sent_pkts=1, sent_bytes=amount)
    return watcher.until(lambda poll: poll["rdma-hook0-1/derive-tx_bytes"] == sent)


def sent_by(poll, name):
    readings = group(poll, "name", name)
    return readings.get("exclusive_tx_bytes"), readings.get("shared_tx_bytes")


@both_front_ends
def test_daemons_and_bare_pds_neither_get_a_jobs_bytes_nor_keep_them_from_it(
    guest, hook0, front_end
):
    daemons = ["ibacm", "srp_daemon", "mmfsd", "daos_engine"]
    for name in daemons:
        named(guest, name, "qp 1 rts ud", user="nobody" if name == "daos_engine" else None)
    bare = named(guest, "bare")
    watcher = start(front_end, guest, group_by="name", ignore_owner=["mmfsd", "/^daos_/"])

    between_jobs = send(watcher, hook0, 7)
    named(guest, "train", "qp 1 rts")
    poll = send(watcher, hook0, 1000)

    assert sent_by(poll, "train") == (1000, 0)
    for each in between_jobs, poll:
        assert by_key(each, "name", "pd", "hook0").keys() >= {*daemons, "bare"}
        assert [sent_by(each, name) for name in daemons] == [(None, None)] * len(daemons)
        assert sent_by(each, "bare") == (0, 0)

    # A job whose QPs the kernel does not list, as with DEVX, still registers memory.
    bare.do("mr 4096")
    poll = send(watcher, hook0, 20_000)
    assert (sent_by(poll, "train"), sent_by(poll, "bare")) == ((1000, 20_000), (0, 20_000))


@newest_kernel
@pytest.mark.parametrize(
    "name, under",
    [
        ("ibacm", lambda guest: ["setpriv", "--reuid=nobody"]),
        ("ibacm", lambda guest: in_job(guest, 13)),
        ("ibacm", lambda guest: ["unshare", "--pid", "--fork"]),
        ("mmfsd", lambda guest: in_job(guest, 13, "nobody")),
    ],
    ids=["a-user", "root-in-a-job", "root-in-a-container", "a-users-job-by-a-pattern"],
)
def test_taking_a_daemons_name_hides_nobody(guest, hook0, name, under):
    named(guest, "train", "qp 1 rts")
    named(guest, name, "qp 1 rts", under=under(guest))
    watcher = start("plugin", guest, group_by="name", ignore_owner="mmfsd")

    poll = send(watcher, hook0, 1000)

    assert sent_by(poll, "train") == sent_by(poll, name) == (0, 1000)


@newest_kernel
@both_front_ends
def test_idle_seconds_count_while_a_job_is_known_to_move_nothing(guest, hook0, front_end):
    def idle(poll):
        return group(poll, "name", "train").get("idle_seconds")

    def around_a_packet():
        first = len(watcher.history)
        send(watcher, hook0, 1)
        return [idle(poll) for poll in watcher.history[first:]]

    named(guest, "train", "qp 1 rts")
    watcher = start(front_end, guest, group_by="name")
    quiet = watcher.until(lambda poll: (idle(poll) or 0) > 1)
    later = watcher.next()
    # In collectd each value has a time of its own.
    before, after = (
        poll.times.get("rdma_by_name-train/gauge-idle_seconds", poll.time)
        for poll in (quiet, later)
    )
    assert idle(later) - idle(quiet) == pytest.approx(after - before, abs=0.01)
    assert 0 in around_a_packet()

    named(guest, "visitor", "qp 1 rts")
    assert None in around_a_packet()
    watcher.until(lambda poll: (idle(poll) or 0) > 0)


@newest_kernel
def test_the_table_points_out_a_small_memlock_limit(guest, hook0):
    def limited(name, size):
        limit = ["prlimit", f"--memlock={size}", "setpriv", "--reuid=nobody"]
        return named(guest, name, "qp 1", under=limit)

    small = limited("small", 8 << 20)
    limited("ample", 1 << 30)
    with pytest.raises(RuntimeError, match="Cannot allocate memory"):
        small.do(f"mr {16 << 20}")

    table = rdmastat(guest, "-g", "name", "--deadline", 30).stdout
    lean = report(guest, "--preset", "lean").process(small.pid)["gauges"]

    assert re.search(r"^small .*\n +memlock limit only 8M$", table, re.M)
    assert table.count("memlock") == 1
    assert has(lean, memlock_limit_bytes=8 << 20) and lean["memlock_percent"] < 10


@newest_kernel
@both_front_ends
def test_other_schedulers_jobs_are_groups(guest, hook0, front_end):
    paths = {
        "4711[3]": "/pbs_jobs.service/jobid/4711[3].server",
        "19[2]": "/lsf/cluster1/job.19[2].5.1700000000",
        "88.1": "/UGE/88.1",
        "9002": "/torque/9002.head.example",
    }
    for qps, path in enumerate(paths.values(), 1):
        Verbs(guest, "open hook0", f"qp {qps}", under=in_cgroup(guest, path))

    watcher = start(front_end, guest, group_by="job")

    poll = watcher.until(lambda poll: len(by_key(poll, "job", "qp", "hook0")) == 5)
    jobs = by_key(poll, "job", "qp", "hook0")
    del jobs["_kernel"]
    assert sorted(jobs.values()) == [1, 2, 3, 4] and jobs["9002"] == 4
    if front_end == "poller":
        assert sorted(jobs, key=jobs.get) == list(paths)
