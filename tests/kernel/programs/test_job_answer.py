"""rdmacompare under a real Slurm with two nodes, which share one guest and so its counters."""

import pytest

from support import mpi
from support.comparison import answer, topics
from support.guest import Guest
from support.machine import eventually
from support.owners import HookedDevice
from support.shipped import CONTRIB
from support.slurm import AMPLE_MEMLOCK, HOME, JOBS, NODE, Slurm

NODES = f"{NODE},second"
CONFIG = f"""
PrologFlags=Alloc
SlurmdPidFile={HOME}/%n.pid
SlurmdSpoolDir={HOME}/%n
TmpFS={HOME}/%n
NodeName=second NodeAddr=127.0.0.1 Port=16818 CPUs=8 RealMemory=1000
PartitionName=both Nodes={NODES} State=UP
"""
ON_BOTH = ["--partition=both", "--nodes=2", "--ntasks=2"]

# What the guest sends to its own address leaves by eth0, and comes back in by eth1.
SET_UP = """
    set -e
    ip link set eth0 up && ip link set eth1 up
    ip address add 203.0.113.1/24 dev eth0
    ip neighbour add 203.0.113.1 dev eth0 lladdr $(cat /sys/class/net/eth1/address)
    ip route add 203.0.113.1 dev eth0 table 7
    ip rule add priority 2 lookup local && ip rule delete priority 0
    ip rule add priority 1 iif lo to 203.0.113.1 lookup 7
    echo 1 > /proc/sys/net/ipv4/conf/all/accept_local

    modprobe rdma_ucm && chmod a+rw /dev/infiniband/*
    mkdir -p /run/open && chmod 777 /run/open && touch /run/open/start /run/open/end
    echo 'OPTIONS="--deadline 30" RECORDS=/run/rdma-jobs/$SLURMD_NODENAME' > /etc/default/rdma-jobs
"""


@pytest.fixture(scope="module")
def cluster():
    with Guest("6.12", cable=True) as guest:
        HookedDevice(guest, 0).set(packet_bytes=1000)
        guest.run(SET_UP)
        mpi.install(guest)
        guest.start(
            [
                *AMPLE_MEMLOCK,
                "sh",
                "-c",
                "until scontrol ping; do sleep 1; done; exec slurmd -D -N second",
            ]
        )
        with Slurm(guest, CONFIG) as slurm:
            for hook in "prolog", "epilog":
                slurm.set_hook(hook, f"exec {CONTRIB}/slurm/rdma-{hook}")
            eventually(lambda: "2 idle" in guest.run("sinfo -hp both -o '%D %t'").stdout, "2 nodes")
            yield guest, slurm
            print(guest.run(f"tail -n 12 {JOBS}/*.out {HOME}/*.log", check=False).stdout)


@pytest.mark.parametrize(
    "script, topic, text",
    [
        (mpi.OVER_TCP, "kernel_stack", "through the kernel's stack, and next to none over RDMA"),
        (mpi.OVER_VERBS, "some_rails", "used only 1 of 2 rails on every node, and left rxe0 idle"),
    ],
    ids=["tcp", "verbs"],
)
def test_open_mpi_gets_the_right_remark(cluster, script, topic, text):
    guest, slurm = cluster
    job = slurm.submit("alice", f"{script} /run/open 6 {1 << 20} && echo passed", *ON_BOTH)
    slurm.await_end(job)
    assert "passed" in slurm.output(job)

    reports = guest.run(f"cat /var/log/rdma-jobs/{job}.*.json", user="nobody").stdout
    said = answer(reports, "--nodes", NODES)
    assert (said["nodes"], said["answer"], topics(said)) == (2, "none", [topic])
    assert said["remarks"][0]["text"].endswith(text)


def test_reports_that_srun_has_cut_and_labelled(cluster):
    _, slurm = cluster
    poll = "/usr/local/bin/rdmastat -f json --deadline 30 --hostname $SLURMD_NODENAME"
    gathered = slurm.run("alice", ["srun", "-l", *ON_BOTH, "sh", "-c", poll]).stdout
    assert len(gathered.splitlines()) > 2

    said = answer(gathered, "--nodes", NODES)
    assert (said["nodes"], said["answer"]) == (2, "none")
