"""What a hung adapter or a very large host may not cost. test_timing.py has the deadlines."""

from signal import SIGTERM

import pytest

from support.either import both_front_ends, group, start
from support.machine import eventually
from support.owners import Verbs
from support.product import RDMASTAT, Collectd
from support.standin import Adapter


def await_stuck(standins, name):
    eventually(lambda: standins.tallies()[name]["waiting"], f"a thread to hang in {name}")


@pytest.fixture
def sick(standins):
    standins.add(Adapter("sick", hw={"tx_bytes": 1}))
    standins.do("sick hang all")


@pytest.mark.parametrize("ending", ["count", "signal"])
def test_the_pollers_reader_gets_eof_while_the_kernel_holds_a_thread(guest, standins, sick, ending):
    count = [2] if ending == "count" else []
    poller = guest.start([RDMASTAT, "-f", "json", "--deadline", 0.5, 0.2, *count])
    await_stuck(standins, "sick")
    poller.stdout.line()
    if ending == "signal":
        poller.signal(SIGTERM)

    assert poller.stdout.wait_for_end().endswith("}\n")
    assert standins.tallies()["sick"]["waiting"]

    standins.do("sick hang none")
    assert poller.wait().status in (0, -SIGTERM if ending == "signal" else 0)


def test_collectd_runs_on_and_shuts_down_beside_a_hung_adapter(guest, standins, sick):
    collectd = Collectd(guest, "Deadline 0.3", extra="LoadPlugin uptime\nReadThreads 1")
    await_stuck(standins, "sick")
    collectd.process.stderr.skip()
    for _ in range(3):
        collectd.process.stderr.until("/uptime/uptime ")

    collectd.process.signal(SIGTERM)

    # Its main thread has exited; only the kernel keeps the process.
    stat = ["cat", f"/proc/{collectd.process.pid}/stat"]
    eventually(lambda: guest.run(stat).stdout.split()[2] == "Z", "collectd to exit")
    assert standins.tallies()["sick"]["waiting"]
    standins.do("sick hang none")
    assert collectd.process.wait().status == 0


@both_front_ends
def test_a_hung_dump_costs_neither_its_ports_nor_other_devices_owners(guest, hook0, front_end):
    hook0.hold_dump()
    watcher = start(front_end, guest, group_by="pid", deadline=0.3)
    hook0.await_queries(1)

    owner = Verbs(guest, "open rxe0", "qp 2")
    hook0.count(sent_bytes=1234)

    watcher.until(
        lambda poll: group(poll, "pid", owner.pid)["qp"] == 2
        and poll["rdma-hook0-1/derive-tx_bytes"] == 1234
        and poll["rdma_device-hook0/gauge-responding"] == 1
    )
    assert hook0.queries == 1


@pytest.mark.kernel("6.12")
def test_256_devices_fit_64_threads_and_half_of_1024_descriptors(guest, standins):
    names = [f"many{i}" for i in range(256)]
    standins.add(*(Adapter(name, hw={"out_of_buffer": 1}, pma={}) for name in names))
    metrics = ["out_of_buffer", "port_*", "responding"]

    def count(watcher, folder):
        return len(guest.run(["ls", f"/proc/{watcher.process.pid}/{folder}"]).stdout.split())

    def whole(poll):
        return all(poll[f"rdma-{name}-1/derive-port_rcv_errors"] == 0 for name in names)

    assert guest.run("ulimit -n").stdout == "1024\n"
    # collectd has a main thread, five readers and a writer of its own.
    for front_end, hosts_threads in ("poller", 0), ("plugin", 7):
        with start(front_end, guest, interval=1, deadline=5, metric=metrics) as watcher:
            watcher.until(whole)
            assert count(watcher, "fd") <= 512

            standins.do(*(f"{name} hang all" for name in names))
            try:
                eventually(
                    lambda: sum(t["waiting"] for t in standins.tallies().values()) > 32,
                    "the pool to grow",
                )
                settled = [count(watcher, "task") for _ in range(20)]
                assert max(settled) <= 64 + hosts_threads
                assert count(watcher, "fd") <= 512
            finally:
                standins.do(*(f"{name} hang none" for name in names))
