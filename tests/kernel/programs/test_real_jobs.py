"""Each figure of a job, against a real Slurm with MPI and perftest, and a real container."""

import json
import re

import pytest

from support import mpi
from support.container import start_container
from support.either import group, has, start
from support.machine import eventually
from support.owners import ConnectedPair, Verbs
from support.perftest import Gate, kernel_statistics
from support.product import Report, rdmastat, report
from support.scripts import logged
from support.shipped import CONTRIB
from support.slurm import JOBS, NODE, Slurm
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.12")

SETTINGS, REPORTS = "/etc/default/rdma-jobs", "/var/log/rdma-jobs"
PACKET_BYTES = 1000
ROUNDS, MESSAGES = 10, 200


def perftest(gate, program="ib_write_bw"):
    """A script with a server and its client, whose messages have four packets each."""
    options = f"-d hook0 -x 1 -F -t 2 -m 1024 -u 22 -s 4096 -n {MESSAGES}"
    command = " ".join([*gate.under, program, options])
    return f"""
        {command} &
        until grep -q ':4853 [0:]* 0A' /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done
        {command} 127.0.0.1
        wait
    """


@pytest.fixture
def slurm(guest, hook0):
    """With the shipped prolog and epilog, and a daemon that always holds hook0."""
    guest.run(f"echo \"OPTIONS='-x rxe0 --deadline 30'\" > {SETTINGS}")
    guest.run("modprobe rdma_ucm && chmod a+rw /dev/infiniband/*")
    hook0.set(packet_bytes=PACKET_BYTES)
    Verbs(guest, f"name {b'ibacm'.hex()}", "open hook0", "qp 1 rts ud")
    with Slurm(guest, "PrologFlags=Alloc") as running:
        for hook in "prolog", "epilog":
            running.set_hook(hook, f"exec {CONTRIB}/slurm/rdma-{hook}")
        yield running
        print(guest.run(f"tail -n 30 {JOBS}/*.out", check=False).stdout)  # shown after a failure
    guest.run(["rm", "-rf", SETTINGS, REPORTS])


def port_packets(guest):
    return kernel_statistics(guest, "hook0/1")["sent_pkts"]


def await_dump(watcher):
    """Packets count from a QP's first dump, and on a busy machine dumps pause for a long time."""
    watcher.fresh()
    first = len(watcher.history)
    age = "rdma_device-hook0/gauge-owners_age_seconds"
    watcher.until(lambda poll: poll[age] < len(watcher.history) - first)


def settled(watcher, by, key):
    """The group's readings in a poll that began after this call, and that has its packets."""
    watcher.fresh()
    return group(watcher.until(lambda poll: "sq_pkts" in group(poll, by, key)), by, key)


def last_bytes(watcher, by, key):
    """Waits for the group to leave, and returns its last exclusive and shared bytes."""
    watcher.until(lambda poll: not group(poll, by, key))
    last = [readings for poll in watcher.history if (readings := group(poll, by, key))][-1]
    return last["exclusive_tx_bytes"], last["shared_tx_bytes"]


def job_report(guest, slurm, job):
    slurm.await_end(job)
    return guest.run(["cat", f"{REPORTS}/{job}.{NODE}.rdma"], user="nobody").stdout


def sent(guest, slurm, job):
    """The bytes and packets that left hook0, by the epilog's JSON."""
    slurm.await_end(job)
    text = guest.run(["cat", f"{REPORTS}/{job}.{NODE}.json"], user="nobody").stdout
    rises = Report(json.loads(text)).port("hook0")["rises"]
    return rises["tx_bytes"], rises["tx_pkts"]


def test_an_mpi_job_and_a_perftest_job_of_two_users(guest, slurm):
    mpi.install(guest)
    mpi_gate, perftest_gate = Gate(guest), Gate(guest)
    options = dict(interval=1, group_by=["job", "user"], packet_shares="", device="hook0")
    options |= dict(preset="lean", metric="owners_age_seconds", qp_interval=1)
    watcher = start("plugin", guest, **options)
    watcher.fresh()

    # Alice's two ranks have the device to themselves, beside the daemon.
    job = slurm.submit("alice", f"{mpi.OVER_VERBS} {mpi_gate.env['GATE']} {ROUNDS}", "--ntasks=2")
    mpi_gate.await_senders(2)
    await_dump(watcher)
    watcher.until(lambda poll: group(poll, "job", job)["idle_seconds"] > 0)
    before = group(watcher.history[-1], "job", job).get("sq_pkts", 0)
    mpi_gate.let_send(2)
    alone, packets_alone = settled(watcher, "job", job), port_packets(guest)
    assert alone["sq_pkts"] - before == alone["rq_pkts"] - before == 2 * ROUNDS
    assert has(alone, processes=2, shared_tx_bytes=0, memlock_limit_bytes=256 << 20)
    assert alone["exclusive_tx_bytes"] == packets_alone * PACKET_BYTES
    listing = report(guest, "--qps", "-d", "hook0")["qps"]
    peers = [qp.get("peer_addr") for qp in listing if has(qp, name="mpi_ping", state="RTS")]
    # Each rank may listen on either of the device's addresses.
    assert len(peers) == 2 and set(peers) <= {ConnectedPair.CLIENT, ConnectedPair.SERVER}
    table = rdmastat(guest, "-g", "job", "--deadline", 30).stdout
    assert re.search(rf"^{job} .*\n +memlock limit only 256M$", table, re.M)

    # Bob's job sends while hers hangs.
    perf = slurm.submit("bob", perftest(perftest_gate))
    perftest_gate.await_senders(1)
    await_dump(watcher)
    first = len(watcher.history)
    perftest_gate.let_send(2)
    bobs, packets_shared = settled(watcher, "job", perf), port_packets(guest) - packets_alone
    assert has(bobs, sq_pkts=4 * MESSAGES, rq_pkts=4 * MESSAGES, exclusive_tx_bytes=0)
    assert bobs["shared_tx_bytes"] == packets_shared * PACKET_BYTES
    assert group(watcher.history[-1], "user", "bob") == bobs
    shares = [group(poll, "job", perf).get("packet_share_percent", 0) for poll in watcher.history]
    assert 70 < max(shares) <= 100
    alices = [group(poll, "user", "alice") for poll in watcher.history[first:]]
    idle = [readings["idle_seconds"] for readings in alices if "idle_seconds" in readings]
    assert idle == sorted(idle) and idle[0] > 0
    assert has(alices[-1], sq_pkts=alone["sq_pkts"], shared_tx_bytes=bobs["shared_tx_bytes"])

    perftest_gate.let_exit()
    assert last_bytes(watcher, "job", perf) == (0, packets_shared * PACKET_BYTES)
    assert sent(guest, slurm, perf) == (packets_shared * PACKET_BYTES, packets_shared)

    # What her ranks say as they part falls into her last intervals.
    watcher.fresh()
    mpi_gate.let_exit()
    rises = sent(guest, slurm, job)
    packets = port_packets(guest)
    assert rises == (packets * PACKET_BYTES, packets)
    exclusive, shared = last_bytes(watcher, "job", job)
    assert shared == packets_shared * PACKET_BYTES
    assert packets_alone * PACKET_BYTES <= exclusive <= packets * PACKET_BYTES - shared
    assert "exclusive_tx_bytes" not in group(watcher.history[-1], "user", "root")


def test_the_reports_of_a_victim_of_a_fault_and_of_a_quiet_job(guest, standins, slurm):
    standins.add(Adapter("ib0", pma={}))
    watcher = start("plugin", guest, interval=1, device="hook0")
    pair = " ".join(ConnectedPair.prepare(guest))

    def run_to_its_end(script):
        return job_report(guest, slurm, slurm.submit("alice", script)).splitlines()[-1]

    victim = slurm.submit("bob", f"(until [ -e fail ]; do sleep 0.1; done; echo) | {pair}")
    eventually(lambda: "connected" in slurm.output(victim), "the job to connect")
    watcher.fresh()
    slurm.run("bob", ["touch", "fail"])
    text = job_report(guest, slurm, victim)
    assert text.startswith(f"Job {victim} of bob\n")
    assert text.endswith("\nThis node was a victim: hook0:1 retries_exceeded +1.\n")
    assert re.search(r"^hook0:1 .*\n .*retries_exceeded \+1", text, re.M)
    (told,) = eventually(lambda: logged(watcher, "retries_exceeded +"), "the notification")
    assert f"on it: job {victim} of bob" in told and f"peers: {ConnectedPair.SERVER}" in told

    guest.run("chmod a+w /proc/standin")
    flap = run_to_its_end("echo ib0:1 pma link_downed 1 > /proc/standin")
    guest.run("chmod go-w /proc/standin")
    assert flap == "This node saw a fault of its own: ib0:1 flapped once."
    assert run_to_its_end("true") == "This node saw no fault of its own, and was no victim."
    assert guest.run(["ls", "/run/rdma-jobs"]).stdout == "" and slurm.node()[0] == "idle"


def test_a_container_whose_root_poses_as_a_daemon(guest, hook0):
    pod = "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"
    hook0.set(packet_bytes=PACKET_BYTES)
    gate = Gate(guest)
    options = dict(interval=1, group_by=["pod", "name"], packet_shares="", qp_interval=1)
    watcher = start("poller", guest, **options)
    watcher.fresh()
    script = f"ln -s /usr/bin/ib_write_bw /ibacm\n{perftest(gate, '/ibacm')}"
    container = start_container(guest, f"/kubepods/pod{pod}/main", ["sh", "-c", script], 8 << 20)
    gate.await_senders(1)
    await_dump(watcher)

    gate.let_send(2)

    readings, sent = settled(watcher, "name", "ibacm"), port_packets(guest) * PACKET_BYTES
    assert has(readings, processes=2, qp=2, sq_pkts=4 * MESSAGES, rq_pkts=4 * MESSAGES)
    assert has(readings, exclusive_tx_bytes=sent, shared_tx_bytes=0, memlock_limit_bytes=8 << 20)
    assert group(watcher.history[-1], "pod", pod) == readings
    watcher.until(lambda poll: group(poll, "pod", pod)["idle_seconds"] > 0)
    gate.let_exit()
    container.wait()
    assert last_bytes(watcher, "pod", pod) == (sent, 0)
