"""Whose objects are whose: threads, forks, reused pids, namespaces, and dumps that go wrong."""

import json
import re
from signal import SIGCONT, SIGKILL, SIGSTOP

import pytest

from support.either import both_front_ends, by_key, group, has, start
from support.machine import eventually
from support.owners import Verbs
from support.product import PATIENT, RDMASTAT, Collectd, Poller, Report, report

MIB = 1 << 20

# Keeps the program from leading a process group, whose id the kernel would not hand out again.
UNDER_A_SHELL = ["sh", "-c", '"$0"; sleep 1000']


def user_qps(poll):
    """QPs by pid, without the kernel's own."""
    return {key: n for key, n in by_key(poll, "pid", "qp").items() if key != "_kernel"}


def qps_by_owner(single):
    owners = {p.get("pid", p.get("name")): p["gauges"].get("qp") for p in single["processes"]}
    return {owner: n for owner, n in owners.items() if n and owner != "_kernel"}


def kill_and_reap(guest, pid):
    guest.run(f"kill -{SIGKILL:d} {pid}; while [ -e /proc/{pid} ]; do sleep 0.05; done")


def start_with_pid(guest, pid):
    """Starts a bystander, which owns nothing, under that pid."""
    script = f"echo {pid - 1} > /proc/sys/kernel/ns_last_pid; sleep 1000 & echo $!; wait"
    eventually(lambda: int(guest.start(script).stdout.line()) == pid, f"pid {pid}")


@both_front_ends
def test_every_resource_is_counted_by_process_and_device(guest, hook0, front_end):
    first = Verbs(guest, "open hook0", "pd 2", "cq 4", f"mr {MIB}", "mr 12345")
    first.do("qp 3 rts", "qp 2 err", "qp 1 rtr uc", "qp 1 reset ud")
    first.do("open rxe0", "qp 1 rts ud", "mr 100")
    second = Verbs(guest, "open hook0")

    poll = start(front_end, guest, group_by="pid").until(lambda p: group(p, "pid", first.pid)["qp"])

    on_hook0 = dict(qp=7, qp_rts=3, qp_error=2, cq=5, pd=3, mr=2, mr_bytes=MIB + 12345)
    on_rxe0 = dict(qp=1, qp_rts=1, qp_error=0, cq=1, pd=1, mr=1, mr_bytes=100)
    total = {name: on_hook0[name] + on_rxe0[name] for name in on_hook0}
    assert has(group(poll, "pid", first.pid, "hook0"), **on_hook0)
    assert has(group(poll, "pid", first.pid, "rxe0"), **on_rxe0)
    assert has(group(poll, "pid", first.pid), processes=1, **total)
    assert has(group(poll, "pid", second.pid), qp=0, cq=1, pd=1, mr=0)
    assert has(group(poll, "pid", "_kernel", "hook0"), qp=1, cq=1, pd=1)
    for theirs in json.loads(guest.run("rdma -j resource").stdout):
        totals = {kind: theirs[kind] for kind in "qp cq mr pd srq ctx cm_id".split()}
        assert has(poll.under(f"rdma_device-{theirs['ifname']}"), **totals)


def test_driver_type_qps_are_counted(guest, hook0):
    """Since 6.10 and 6.1.195, Linux hides them from a plain dump such as rdma's."""
    hook0.set(driver_type=1)
    owner = Verbs(guest, "open hook0", "qp 3 reset ud", "qp 1")
    assert guest.run("rdma resource show qp").stdout.count(f"pid {owner.pid} ") == 1

    single = report(guest, "--qps")

    assert qps_by_owner(single) == {owner.pid: 4}
    assert single.device("hook0")["gauges"]["qp"] == 5
    assert sum(qp.get("pid") == owner.pid for qp in single["qps"]) == 4


def test_threads_are_folded_into_their_process(guest):
    owner = Verbs(guest, "open rxe0", "qp 1")
    for name in b"worker-a", b"worker-b":
        with owner.thread("park"):
            owner.rename(name)
            owner.do("open rxe0", "qp 2", "mr 4096")

    single = report(guest)

    assert qps_by_owner(single) == {owner.pid: 5}
    assert single.process(owner.pid)["name"] == "verbs"
    assert has(single.process(owner.pid)["gauges"], processes=1, threads=3, mr=2, cq=3, pd=3)


@pytest.mark.parametrize("own_objects", [[], ["pd 1", "cq 1"]], ids=["by-pd", "by-context"])
def test_a_departed_threads_objects_are_traced_to_its_process(guest, own_objects):
    Verbs(guest, "open rxe0")
    owner = Verbs(guest, "open rxe0")
    with owner.thread("leave"):
        owner.do(*own_objects, "qp 3", "mr 4096")
    assert " pid " not in guest.run("rdma resource show qp").stdout

    single = report(guest)

    each = 2 if own_objects else 1
    assert has(single.process(owner.pid)["gauges"], qp=3, mr=1, pd=each, cq=each)
    assert not single.find("processes", name="_unknown")


def test_a_process_whose_main_thread_has_exited_keeps_its_objects_and_memory(guest):
    owner = Verbs(guest, "open rxe0", "qp 1", "orphan", "qp 2", f"mr {MIB}")
    eventually(lambda: ") Z " in guest.run(f"cat /proc/{owner.pid}/stat").stdout, "a zombie")

    single = report(guest)

    assert qps_by_owner(single) == {owner.pid: 3}
    assert single.process(owner.pid)["gauges"]["pinned_bytes"] >= MIB


def test_what_can_not_be_traced_is_unknown_even_with_one_candidate(guest):
    owner = Verbs(guest, "open rxe0", "qp 1")
    with owner.thread("leave"):
        owner.do("open rxe0", "qp 3")

    assert qps_by_owner(report(guest)) == {owner.pid: 1, "_unknown": 3}


@both_front_ends
def test_an_owner_seen_earlier_is_remembered_and_its_threads_id_is_not_trusted(guest, front_end):
    owner = Verbs(guest)
    with owner.thread("park") as thread:
        owner.do("open rxe0", "qp 3")
    watcher = start(front_end, guest, group_by="pid")
    watcher.until(lambda poll: user_qps(poll) == {str(owner.pid): 3})

    owner.do("release")
    start_with_pid(guest, thread)
    owner.do("destroy 1")

    watcher.until(lambda poll: user_qps(poll) == {str(owner.pid): 2})
    assert {key for poll in watcher.history for key in user_qps(poll)} == {str(owner.pid)}


def test_ownership_does_not_follow_a_fork(guest):
    owner = Verbs(guest, "open rxe0", "qp 3", under=UNDER_A_SHELL)
    child = owner.do("fork")
    owner.do("open rxe0", "qp 2")
    watcher = start("poller", guest)
    watcher.until(lambda poll: user_qps(poll) == {str(owner.pid): 3, str(child): 2})

    kill_and_reap(guest, owner.pid)

    watcher.until(lambda poll: user_qps(poll) == {"_unknown": 3, str(child): 2})


@both_front_ends
def test_a_reused_pid_is_never_credited(guest, front_end):
    owner = Verbs(guest, "open rxe0", "qp 3", "fork", under=UNDER_A_SHELL)
    watcher = start(front_end, guest, group_by=["pid", "name"])
    watcher.until(lambda poll: user_qps(poll) == {str(owner.pid): 3})

    # No poll sees the pid free, and the child keeps the device's totals as they were.
    watcher.process.signal(SIGSTOP)
    kill_and_reap(guest, owner.pid)
    start_with_pid(guest, owner.pid)
    watcher.process.signal(SIGCONT)

    watcher.until(lambda poll: user_qps(poll) == {"_unknown": 3})
    # That may still be the old dump. One that shows a newcomer is not.
    newcomer = str(Verbs(guest, "open rxe0", "qp 1").pid)
    poll = watcher.until(lambda poll: newcomer in user_qps(poll))
    assert user_qps(poll) == {"_unknown": 3, newcomer: 1}
    names = {name for poll in watcher.history for name in by_key(poll, "name", "qp")}
    assert names == {"verbs", "_kernel", "_unknown"}


def test_a_process_that_exits_between_polls_gets_one_final_zero(guest):
    owner = Verbs(guest, "open rxe0", "qp 3", "mr 4096")
    collectd, poller = Collectd(guest), Poller(guest)
    putval = guest.start([RDMASTAT, "-f", "putval", "--deadline", 30, 0.2])
    before = collectd.until(lambda poll: group(poll, "name", "verbs")["qp"] == 3)
    poller.until(lambda single: single.process(owner.pid))
    putval.stdout.until(r'rdma_by_name-verbs/gauge-qp".*:3$')

    # A poll during the exit would rightly see the objects go one by one.
    watchers = collectd.process, poller.process, putval
    for watcher in watchers:
        watcher.signal(SIGSTOP)
    owner.exit()
    for watcher in watchers:
        watcher.signal(SIGCONT)

    last = collectd.until(lambda poll: group(poll, "name", "verbs")["qp"] == 0)
    for instance in "rdma_by_name-verbs", "rdma_by_name_device-verbs-rxe0":
        assert set(last.under(instance).values()) == {0}
        assert last.under(instance).keys() >= before.under(instance).keys()
    assert not [name for _ in range(3) for name in collectd.next() if "verbs" in name]

    poller.until(lambda single: not single.process(owner.pid))
    assert all(s.process(owner.pid)["gauges"]["qp"] == 3 for s in poller.history[:-1])

    putval.stdout.until(r'rdma_by_name-verbs/gauge-qp".*:0$')
    for _ in range(3):
        putval.stdout.until("gauge-page_bytes")
    assert len(re.findall(r'rdma_by_name-verbs/gauge-qp".*:0\n', putval.stdout.text)) == 1


@both_front_ends
def test_an_unprivileged_reader_sees_other_users(guest, front_end):
    Verbs(guest, "open rxe0", "qp 1")
    Verbs(guest, "open rxe0", "qp 2", "mr 8192", user="nobody")
    Verbs(guest, "open rxe0", "qp 3", user="54321")

    watcher = start(front_end, guest, user="daemon", group_by="user")

    wanted = {"_kernel": 1, "root": 1, "nobody": 2, "54321": 3}
    poll = watcher.until(lambda poll: by_key(poll, "user", "qp") == wanted)
    assert group(poll, "user", "nobody")["pinned_bytes"] == 8192


def test_an_owner_in_a_pid_namespace_has_the_readers_pid(guest):
    owner = Verbs(guest, "open rxe0", "qp 3", under=["unshare", "--pid", "--fork"])
    launcher = owner.process.pid
    outer = int(guest.run(["cat", f"/proc/{launcher}/task/{launcher}/children"]).stdout)

    assert owner.pid == 1
    assert qps_by_owner(report(guest)) == {outer: 3}


@pytest.mark.parametrize("own_proc", [True, False], ids=["own-proc", "outer-proc"])
def test_a_reader_in_a_pid_namespace_names_only_what_it_can_see(guest, own_proc):
    Verbs(guest, "open rxe0", "qp 3")
    script = f"""
        printf 'open rxe0\\nqp 2\\n' | cat - /dev/fd/3 | verbs |
        {{ read -r _ pid; read -r _; read -r _; echo $pid; {RDMASTAT} -f json --deadline 30; }}
    """
    unshare = ["unshare", "--pid", "--fork", *["--mount-proc"] * own_proc]
    output = guest.start([*unshare, "sh", "-c", f"exec 3<&0; {script}"]).stdout
    inner, single = int(output.line()), Report(json.loads(output.line()))

    # In the outer /proc, the inner owner's number is that of some kernel thread.
    assert qps_by_owner(single) == ({"_unknown": 3, inner: 2} if own_proc else {"_unknown": 5})


def test_names_full_of_odd_bytes_stay_apart(guest):
    names = [b'a"\\\n\x1b[m) R \xff', b'a"\\\n\x1b[m) R \xfe', b"a/b.c", b"a_b_c", b"_kernel"]
    owners = [Verbs(guest, "open rxe0", f"qp {count + 2}") for count in range(len(names))]
    for owner, name in zip(owners, names):
        owner.rename(name)

    single = report(guest)
    poll = Collectd(guest).until(lambda poll: by_key(poll, "name", "qp"))

    for owner, name in zip(owners, names):
        assert has(single.process(owner.pid), name=name.decode(errors="replace"), state="S", nice=0)
    groups = by_key(poll, "name", "qp")
    assert sorted(groups.values()) == [1, 2, 3, 4, 5, 6]
    assert groups["_kernel"] == 1
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,63}", key) for key in groups)


@both_front_ends
def test_a_dump_that_fails_late_is_no_count_and_costs_only_the_qps(guest, hook0, front_end):
    # More than one round of the dump comes before the error.
    owner = Verbs(guest, "open hook0", "mr 4096", "cq 1")
    hook0.set(fail_from=owner.do("qp 600"))

    watcher = start(front_end, guest, group_by="pid", qp_interval=1)

    poll = watcher.until(lambda poll: group(poll, "pid", owner.pid)["mr"])
    assert has(group(poll, "pid", owner.pid), mr=1, mr_bytes=4096, cq=2, pd=1)
    assert not {"qp", "qp_rts", "qp_error"} & group(poll, "pid", owner.pid).keys()
    assert has(poll.under("rdma_device-hook0"), qp=601, responding=1)

    hook0.set(fail_from=0)
    assert watcher.until(user_qps).under(f"rdma_by_pid-{owner.pid}")["qp"] == 600


def test_the_last_complete_dump_stands_and_ages_while_dumps_fail(guest, hook0):
    owner = Verbs(guest, "open hook0")
    last = owner.do("qp 3")
    watcher = start("poller", guest)
    watcher.until(user_qps)

    hook0.set(fail_from=last + 1)
    owner.do("qp 2", "mr 4096")

    failed = watcher.until(lambda poll: group(poll, "pid", owner.pid)["mr"])
    later = watcher.until(lambda poll: poll.time > failed.time + 1)
    assert user_qps(failed) == user_qps(later) == {str(owner.pid): 3}
    assert later["rdma_device-hook0/gauge-owners_age_seconds"] > 1


def test_churn_during_a_dump_counts_nothing_twice(guest, hook0):
    hook0.set(descending=1)
    steady = Verbs(guest, "open hook0", "qp 600")
    newcomer = Verbs(guest, "open hook0")
    held = hook0.hold_dump(after=20)
    reader = guest.start([RDMASTAT, "-f", "json", *PATIENT, "--qps", "-d", "hook0"])
    hook0.await_queries(held)

    # The kernel resumes by position, so 50 entries behind the dump make it repeat 50.
    newcomer.do("qp 50")
    hook0.set(hold_from=0)

    single = Report(json.loads(reader.wait().stdout))
    assert hook0.queries >= 650
    assert single.process(steady.pid)["gauges"]["qp"] == 600
    assert len({qp["lqpn"] for qp in single["qps"]}) == len(single["qps"])
