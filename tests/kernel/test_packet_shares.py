"""PacketShares: each group's packets on a shared device, from its QPs' sequence numbers."""

import signal

import pytest

from support.either import both_front_ends, group, start
from support.owners import Verbs, in_job
from support.perftest import Gate, await_listener, kernel_statistics

newest_kernel = pytest.mark.kernel("6.12")
PSN_RANGE = 1 << 24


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
    preload = ["env", *(f"{name}={value}" for name, value in gate.env.items())]
    clients, servers = {}, {}
    for job, (program, messages, qps, size) in jobs.items():
        port = 18600 + job
        options = f"-d rxe0 -x 1 -F -m 1024 -t 8 -p {port} -n {messages} -q {qps} -s {size}"
        command = [*in_job(guest, job), *preload, program, *options.split()]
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
        poll = watcher.fresh()
        for job, count in counts.items():
            assert packets(poll, "job", job) == (count, count)
            assert packets(poll, "pid", clients[job].pid) == (count, 0)
            assert packets(poll, "pid", servers[job].pid) == (0, count)
        shares = [
            [group(poll, "job", job).get("packet_share_percent", 0) for job in jobs]
            for poll in watcher.history
        ]
        assert all(map(max, zip(*shares))), "each job had a share at some time"
    # The rest are acknowledgements and read requests, one for each message at the most.
    rest = after["sent_pkts"] - before["sent_pkts"] - sum(counts.values())
    assert 0 < rest <= sum(n * qps for _, n, qps, _ in jobs.values())


class Shared:
    """Two programs on hook0, "one" and "two", with a QP each whose numbers the test moves."""

    def __init__(self, guest, device, front_end="poller"):
        self.guest, self.device = guest, device
        self.owners = {
            name: Verbs(guest, f"name {name.encode().hex()}", "open hook0")
            for name in ("one", "two")
        }
        self.lqpns = {name: owner.do("qp 1 rts") for name, owner in self.owners.items()}
        self.watcher = start(front_end, guest, interval=0.5, group_by="name", packet_shares="")
        self.watcher.fresh()

    def move(self, port, one=0, two=0, meanwhile=lambda: None):
        """Makes all this happen between two polls, and returns the poll after."""
        total = self.watcher.next()["rdma-hook0-1/derive-tx_pkts"] + port
        # With a dump held, a poll cannot end, and so the next one cannot start.
        self.watcher.fresh()
        self.watcher.process.signal(signal.SIGSTOP)
        meanwhile()
        steps = [self.device.shift_psns(self.lqpns[k], v) for k, v in (("one", one), ("two", two))]
        self.guest.run(" && ".join(steps))
        self.device.count(sent_pkts=port)
        self.watcher.process.signal(signal.SIGCONT)
        self.watcher.until(lambda poll: poll["rdma-hook0-1/derive-tx_pkts"] == total)
        return self.watcher.history[-1]

    def sent(self, poll):
        return tuple(packets(poll, "name", name)[0] for name in self.owners)
