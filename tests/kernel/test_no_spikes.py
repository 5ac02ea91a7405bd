"""What comes late, or from a cache, must not pass for a burst."""

import re
import signal

import pytest

from support.machine import eventually
from support.owners import Verbs
from support.product import Poller
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.12")
QUICK = ("--deadline", 1, "--qp-interval", "1ms")


def retransmits(report, owner):
    return report.process(owner.pid).get("counters", {}).get("retransmits")


def on_device(report, owner, device):
    shares = report.process(owner.pid)["devices"]
    return {share["device"]: share["counters"] for share in shares}[device]


def set_id(guest, device, owner):
    listing = guest.run(f"rdma statistic qp show link {device.name}/1").stdout
    return int(re.search(rf"cntn (\d+) .*pid {owner.pid} ", listing)[1])


def take_set_0(guest, device):
    """The hooks cannot hold the set with id 0, so another process takes that."""
    return Verbs(guest, f"open {device.name}", "qp 1 rts")


def test_the_past_of_a_device_that_answers_late_is_no_rise(guest, add_hooked):
    prompt, late = add_hooked(), add_hooked()
    prompt.bind_sets_by_pid()
    late.bind_sets_by_pid()
    take_set_0(guest, late)
    owner = Verbs(guest, "open hook0", "qp 1 rts", "open hook1", "qp 1 rts")
    prompt.count(owner.pid, completer_retry_err=5)
    late.count(owner.pid, completer_retry_err=1_000_000)
    late.set(hold_set=set_id(guest, late, owner))

    with Poller(guest, "-d", "hook*", "--deadline", 1) as poller:
        poller.until(lambda report: retransmits(report, owner) == 5)
        late.set(hold_set=0)
        poller.until(lambda report: "retransmits" in on_device(report, owner, "hook1"))
        late.count(owner.pid, completer_retry_err=2)
        poller.until(lambda report: retransmits(report, owner) not in (None, 5))

    assert {retransmits(report, owner) for report in poller.history} <= {None, 5, 7}


def test_sets_that_were_not_read_are_absent_and_not_flat(guest, hook0):
    hook0.bind_sets_by_pid()
    take_set_0(guest, hook0)
    owner = Verbs(guest, "open hook0", "qp 1 rts")
    hook0.count(owner.pid, completer_retry_err=5)

    with Poller(guest, "-d", "hook0", *QUICK) as poller:
        poller.until(lambda report: retransmits(report, owner) == 5)
        hook0.set(hold_set=set_id(guest, hook0, owner))
        poller.fresh()
        hook0.count(owner.pid, completer_retry_err=10)
        during = poller.fresh()
        hook0.set(hold_set=0)
        after = poller.until(lambda report: retransmits(report, owner))

    assert during.process(owner.pid)["gauges"]["qp"] == 1
    assert (retransmits(during, owner), retransmits(after, owner)) == (None, 15)


def test_link_downs_begin_when_the_netdev_comes(guest, standins):
    standins.do("a0 new 1", "a0:1 layer 2", "a0:1 netdev a0p1", "a0 register")

    with Poller(guest, "-d", "a0") as poller:
        assert poller.fresh().port("a0")["counters"] == {}
        standins.do("a0:1 attach a0p1")
        assert poller.fresh().port("a0")["counters"] == {"link_downs": 0}


def test_a_report_has_the_time_of_its_counters_after_a_suspension(guest, standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 0}))

    with Poller(guest, "-d", "a0") as poller:
        poller.next()
        # The state is read first, so the poll stands still before it has read a counter.
        standins.do("a0 hang all")
        eventually(lambda: standins.tallies()["a0"]["waiting"], "a poll to hang")
        poller.process.signal(signal.SIGSTOP)
        standins.do("a0:1 hw tx_bytes 1000", "a0 hang none")
        resumed = float(guest.run("sleep 1; date +%s.%N").stdout)
        poller.process.signal(signal.SIGCONT)
        report = poller.until(lambda report: report.port("a0")["counters"]["tx_bytes"])

    assert report.time >= resumed - 0.001
