"""PacketShares: each group's packets on a shared device, from its QPs' sequence numbers."""

import pytest

from support.either import group, start
from support.owners import Verbs, in_job
from support.perftest import Gate, await_listener, kernel_statistics


def packets(poll, by, key):
    readings = group(poll, by, key)
    return readings.get("sq_pkts"), readings.get("rq_pkts")


def test_three_perftest_jobs_on_one_device_each_get_their_exact_count(guest):
    # A program, its messages on each of its QPs, and their size. The MTU is 1,024 bytes.
    jobs = {
        1: ("ib_write_bw", 300, 2, 8192),
        2: ("ib_read_bw", 200, 1, 5000),
        3: ("ib_send_bw", 500, 1, 100),
    }
    gate = Gate(guest)
    clients, servers = {}, {}
    for job, (program, messages, qps, size) in jobs.items():
        port = 18600 + job
        options = f"-d rxe0 -x 1 -F -t 2 -m 1024 -u 22 -p {port} -n {messages} -q {qps} -s {size}"
        command = [*in_job(guest, job), *gate.under, program, *options.split()]
        servers[job] = guest.start(command)
        await_listener(guest, port)
        clients[job] = guest.start([*command, "127.0.0.1"])
    gate.await_senders(len(jobs))
    poller = start("poller", guest, group_by=["job", "pid"], packet_shares="")
    plugin = start("plugin", guest, group_by=["job", "pid"], packet_shares="", preset="lean")
    for watcher in poller, plugin:
        assert packets(watcher.fresh(), "job", 1) == (None, None)
    before = kernel_statistics(guest)

    gate.let_send(2 * len(jobs))

    after = kernel_statistics(guest)
    counts = {job: n * qps * -(-size // 1024) for job, (_, n, qps, size) in jobs.items()}
    for watcher in poller, plugin:
        watcher.fresh()
        poll = watcher.until(lambda poll: packets(poll, "job", 1) != (None, None))
        for job, count in counts.items():
            assert packets(poll, "job", job) == (count, count)
            assert packets(poll, "pid", clients[job].pid) == (count, 0)
            assert packets(poll, "pid", servers[job].pid) == (0, count)
        shares = [
            [group(poll, "job", job).get("packet_share_percent", 0) for job in jobs]
            for poll in watcher.history
        ]
        assert all(map(max, zip(*shares))), "each job had a share at some time"
    # The port also counts an acknowledgement, or a read's request, for about each message.
    messages = sum(n * qps for _, n, qps, _ in jobs.values())
    moved = after["sent_pkts"] - before["sent_pkts"]
    assert moved == pytest.approx(sum(counts.values()) + messages, rel=0.02)


def reconnect(guest, device, owner, lqpn):
    owner.do("reconnect 40")


def reuse_the_number(guest, device, owner, lqpn):
    owner.do("destroy 1", "pd 1")
    device.set(renumbered=0)
    guest.run(device.shift_psns(lqpn, sq=40))
    assert owner.do("qp 1 rts") == lqpn


@pytest.mark.kernel("6.12")
@pytest.mark.parametrize("change", [reconnect, reuse_the_number])
def test_a_qp_that_starts_anew_a_little_further_on_has_sent_nothing(guest, hook0, change):
    busy = Verbs(guest, "open hook0")
    guest.run(hook0.shift_psns(busy.do("qp 1 rts"), rate=10_000))
    hook0.set(descending=1)
    owner = Verbs(guest, "open hook0")
    lqpn = owner.do("qp 1 rts")
    watcher = start("poller", guest, interval=1, group_by="pid", packet_shares="")
    watcher.until(lambda poll: packets(poll, "pid", owner.pid) == (0, 0))

    change(guest, hook0, owner, lqpn)

    watcher.until(lambda poll: packets(poll, "pid", owner.pid) == (None, None))
    poll = watcher.until(lambda poll: packets(poll, "pid", owner.pid) != (None, None))
    assert packets(poll, "pid", owner.pid) == (0, 0)
    assert packets(poll, "pid", busy.pid)[0] > 0
