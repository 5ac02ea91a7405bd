"""Counters of a group: those of its counter sets, and the traffic of ports it has to itself."""

import pytest

from support.either import both_front_ends, by_key, group, has, start
from support.owners import Verbs

# The kernel gives a reader the same things on every version; the poller covers that.
poller_and_newest_plugin = pytest.mark.parametrize(
    "front_end", ["poller", pytest.param("plugin", marks=pytest.mark.kernel("6.12"))]
)


def named(guest, name, *commands):
    owner = Verbs(guest)
    owner.rename(name.encode())
    owner.do(*commands)
    return owner


def never_falls(watcher, name, counter):
    totals = [group(poll, "name", name).get(counter) for poll in watcher.history]
    totals = [total for total in totals if total is not None]
    return totals == sorted(totals)


@both_front_ends
def test_a_retransmit_storm_has_an_owner(guest, hook0, front_end):
    hook0.bind_sets_by_pid()
    stormy = named(guest, "stormy", "open hook0", "qp 2 rts")
    calm = named(guest, "calm", "open hook0", "qp 1 rts")
    with stormy.thread("park") as thread:
        stormy.do("qp 1 rts")
    hook0.count(stormy.pid, completer_retry_err=1000, sent_bytes=4096)
    hook0.count(thread, completer_retry_err=200)
    hook0.count(calm.pid, completer_retry_err=3)
    hook0.count(completer_retry_err=50_000)

    watcher = start(front_end, guest, group_by=["name", "user"])

    poll = watcher.until(lambda poll: group(poll, "name", "stormy")["retransmits"])
    for device in "", "hook0":
        assert has(group(poll, "name", "stormy", device), retransmits=1200, tx_bytes=4096)
        assert has(group(poll, "name", "calm", device), retransmits=3, completer_retry_err=3)
    assert group(poll, "user", "root")["retransmits"] == 1203
    assert poll["rdma-hook0-1/derive-retransmits"] == 51_203

    # Counting changes no resource, so nothing but the sets themselves tells of it.
    hook0.count(calm.pid, completer_retry_err=4)
    watcher.until(lambda poll: group(poll, "name", "calm")["retransmits"] == 7)


@poller_and_newest_plugin
def test_a_groups_total_outlives_its_sets(guest, hook0, front_end):
    def await_total(total):
        watcher.until(lambda poll: group(poll, "name", "job")["retransmits"] == total)

    hook0.bind_sets_by_pid()
    leaver, stayer = (named(guest, "job", "open hook0", "qp 1 init") for _ in range(2))
    hook0.count(leaver.pid, completer_retry_err=100)
    hook0.count(stayer.pid, completer_retry_err=20)
    watcher = start(front_end, guest, group_by="name")
    await_total(120)

    leaver.exit()
    watcher.until(lambda poll: group(poll, "name", "job")["processes"] == 1)
    hook0.count(stayer.pid, completer_retry_err=3)
    await_total(123)

    # The new set takes the id of the first, for another group and with a higher count.
    stranger = named(guest, "stranger", "open hook0", "qp 1 init")
    hook0.count(stranger.pid, completer_retry_err=500)
    watcher.until(lambda poll: group(poll, "name", "stranger")["retransmits"] == 500)

    # The same thread's set dies and comes back, under the same id.
    stayer.do("destroy 1", "qp 1 init")
    hook0.count(stayer.pid, completer_retry_err=5)
    await_total(128)
    assert never_falls(watcher, "job", "retransmits")


def test_a_departed_threads_set_stays_with_its_process(guest, hook0):
    hook0.bind_sets_by_pid()
    owner = named(guest, "job", "open hook0")
    with owner.thread("park") as thread:
        owner.do("qp 1 init")
    hook0.count(thread, completer_retry_err=10)
    watcher = start("poller", guest, group_by="name")
    watcher.until(lambda poll: group(poll, "name", "job")["retransmits"] == 10)

    owner.do("release")
    hook0.count(thread, completer_retry_err=5)

    poll = watcher.until(lambda poll: group(poll, "name", "job")["retransmits"] == 15)
    assert not group(poll, "name", "_unknown").get("retransmits")


@pytest.mark.kernel("6.12")
def test_a_live_set_that_a_dump_skipped_is_not_counted_again(guest, hook0):
    def owner_of_sets(name, count):
        owner, threads = named(guest, name, "open hook0"), []
        for _ in range(count):
            with owner.thread("park") as thread:
                owner.do("qp 1 init")
            threads.append(thread)
        guest.run("; ".join(f"echo {t} completer_retry_err 1000 > {counts}" for t in threads))
        return owner

    counts = hook0.folder / "count"
    hook0.bind_sets_by_pid()
    leaver = owner_of_sets("leaver", 20)
    owner_of_sets("stayer", 60)
    watcher = start("poller", guest, group_by="name", deadline=1)
    watcher.until(lambda poll: group(poll, "name", "stayer")["retransmits"] == 60_000)

    # A round holds about 45 sets. The kernel resumes by position, so the second skips 20.
    hook0.set(hold_set=30)
    watcher.fresh()
    leaver.exit()
    hook0.set(hold_set=0)

    for _ in range(4):
        poll = watcher.until(lambda poll: group(poll, "name", "stayer")["retransmits"])
    assert group(poll, "name", "stayer")["retransmits"] == 60_000


def test_sets_that_are_not_bound_by_pid_belong_to_nobody(guest, hook0):
    guest.run("rdma statistic qp set link hook0/1 auto type on")
    first = named(guest, "first", "open hook0", "qp 1 init")
    named(guest, "second", "open hook0", "qp 1 init")
    hook0.count(first.pid, completer_retry_err=10)

    watcher = start("poller", guest, group_by="name")

    watcher.until(lambda poll: group(poll, "name", "first")["qp"])
    poll = watcher.next()
    assert poll["rdma-hook0-1/derive-retransmits"] == 10
    assert "retransmits" not in group(poll, "name", "first") | group(poll, "name", "second")


def test_a_set_too_large_for_the_kernel_to_list_does_not_stall_the_owners(guest, hook0):
    hook0.bind_sets_by_pid()
    named(guest, "large", "open hook0", "qp 3000 init")

    watcher = start("poller", guest, group_by="name")

    watcher.until(lambda poll: group(poll, "name", "large")["qp"] == 3000)


class Exclusive:
    """Moves bytes over hook0, and tells whom they were credited to."""

    def __init__(self, watcher, device):
        self.watcher = watcher
        self.device = device
        self.sent = 0

    def await_owners(self, *names):
        wanted = {*names, "_kernel"}
        self.watcher.until(lambda poll: by_key(poll, "name", "pd", "hook0").keys() == wanted)
        self.watcher.fresh()

    def send(self, amount):
        """Returns each group's totals after that many bytes went out and twice as many came in."""
        self.sent += amount
        self.device.count(sent_bytes=amount, rcvd_bytes=2 * amount)
        self.watcher.until(lambda poll: poll["rdma-hook0-1/derive-rx_bytes"] == 2 * self.sent)
        poll = self.watcher.next()
        totals = {}
        for name in by_key(poll, "name", "pd", "hook0"):
            total, share = group(poll, "name", name), group(poll, "name", name, "hook0")
            sent = total.get("exclusive_tx_bytes", 0)
            assert total.get("exclusive_rx_bytes", 0) == 2 * sent
            assert share.get("exclusive_tx_bytes", 0) == sent
            totals |= {name: sent} if sent else {}
        return totals


@poller_and_newest_plugin
def test_a_ports_traffic_is_credited_only_to_a_sole_owner(guest, hook0, front_end):
    watcher = start(front_end, guest, group_by=["name", "pid"])
    port = Exclusive(watcher, hook0)
    port.await_owners()
    assert port.send(7) == {}

    named(guest, "elsewhere", "open rxe0", "qp 1")
    named(guest, "train", "open hook0", "qp 1 rts")
    port.await_owners("train")
    assert port.send(1000) == {"train": 1000}

    visitor = named(guest, "visitor", "open hook0", "qp 1 rts")
    port.await_owners("train", "visitor")
    assert port.send(20_000) == {"train": 1000}

    visitor.exit()
    port.await_owners("train")
    assert port.send(300_000) == {"train": 301_000}
    assert never_falls(watcher, "train", "exclusive_tx_bytes")


@pytest.mark.kernel("6.12")
def test_two_ranks_own_a_port_as_a_group_but_not_as_processes(guest, hook0):
    ranks = [named(guest, "train", "open hook0", "qp 1 rts") for _ in range(2)]
    watcher = start("poller", guest, group_by=["name", "pid"])
    port = Exclusive(watcher, hook0)
    port.await_owners("train")

    assert port.send(1000) == {"train": 1000}
    for rank in ranks:
        assert not group(watcher.history[-1], "pid", rank.pid).get("exclusive_tx_bytes")


@pytest.mark.kernel("6.12")
def test_nobody_is_credited_beside_an_unknown_owner(guest, hook0):
    named(guest, "train", "open hook0", "qp 1 rts")
    hidden = Verbs(guest)
    with hidden.thread("leave"):
        hidden.do("open hook0", "qp 1 rts")
    port = Exclusive(start("poller", guest, group_by="name"), hook0)
    port.await_owners("train", "_unknown")

    assert port.send(1000) == {}


@pytest.mark.kernel("6.12")
def test_an_owner_that_arrives_while_dumps_lag_ends_the_credit(guest, hook0):
    named(guest, "train", "open hook0", "qp 1 rts")
    watcher = start("poller", guest, group_by="name", deadline=0.3)
    port = Exclusive(watcher, hook0)
    port.await_owners("train")

    held = hook0.hold_dump()
    named(guest, "visitor", "open hook0", "qp 1 rts")
    hook0.await_queries(held)

    assert port.send(1000) == {}
