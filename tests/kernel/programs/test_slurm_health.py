"""A real Slurm runs the shipped health script, set up as docs/slurm.md prints it."""

import pytest

from support.machine import eventually
from support.manual import commands
from support.product import CHECKOUT
from support.slurm import JOBS, NODE, Slurm
from support.standin import ACTIVE, GBPS, Adapter

pytestmark = pytest.mark.kernel("6.12")

INIT = "2 5"
SCRIPT, RECORD = "/usr/local/sbin/rdma-health", "/run/rdma-health.since"
CONFIG, RUNS = "/etc/rdmastat.conf", "/run/health-runs"
PATH = "PATH=/usr/local/bin:$PATH"
IDLE = ("idle", "none")


def hook(prefix=""):
    """On a busy machine a check outlasts the short interval, and checks must not pile up."""
    return f"exec 9< {RUNS}; /usr/bin/flock -n 9 || exit 0; {prefix} {SCRIPT}; echo $? >> {RUNS}"


@pytest.fixture
def node(guest, standins):
    standins.add(Adapter("a0", pma={}), Adapter("a1", pma={}))
    (install, *_) = commands("docs/slurm.md", "Drain sick nodes")
    guest.run(f"cd {CHECKOUT} && : > {RUNS} && {install}")
    guest.run(f"cat > {CONFIG}", stdin='Expect "2x100G"\nDevice "a?"\nDeadline 30\n')
    yield
    guest.run(f"rm -f {CONFIG} {RUNS} {SCRIPT} {RECORD}*")


def await_checks(guest, count):
    """Returns their statuses. A check that may be under way does not count."""

    def statuses():
        return guest.run(["cat", RUNS]).stdout.split()

    first = len(statuses()) + 1
    eventually(lambda: len(statuses()) >= first + count, f"{count} more health checks")
    return set(statuses()[first:])


def test_it_undoes_its_own_drains_and_no_other(guest, standins, node):
    standins.do(f"a1:1 state {INIT}")
    with Slurm(guest, "HealthCheckInterval=2", health=hook(), state="drain") as slurm:
        assert slurm.node()[1].startswith("rdma: a1:1 "), "it was in INIT as slurmd started"
        standins.do(f"a1:1 state {ACTIVE}")
        slurm.await_state("idle")
        assert slurm.run("alice", ["srun", "id", "-un"]).stdout == "alice\n"

        standins.do(f"a0:1 speed {GBPS[40]}")
        slurm.await_state("drain")
        assert slurm.node() == ("drain", "rdma: a0:1 40G, expected 100G")

        slurm.control(f"update NodeName={NODE} State=DRAIN Reason='new fans'")
        await_checks(guest, 1)
        standins.do(f"a0:1 speed {GBPS[100]}")
        assert await_checks(guest, 3) == {"0"}
        assert slurm.node() == ("drain", "new fans")


def test_a_bad_cable_stays_out_until_its_record_is_removed(guest, standins, node):
    with Slurm(guest, "HealthCheckInterval=2", health=hook()) as slurm:
        await_checks(guest, 1)
        standins.do("a0:1 pma symbol_error 500")
        slurm.await_state("drain")

        two_days_later = "/usr/bin/unshare --time --monotonic 172800 --boottime 172800 --fork"
        slurm.set_hook("health", hook(two_days_later))
        await_checks(guest, 3)
        state, reason = slurm.node()
        assert state == "drain" and reason.startswith("rdma: a0:1 ")
        by_hand = guest.run(f"{PATH}; {two_days_later} rdmastat --health", check=False)
        assert by_hand.status == 1 and "a0:1" in by_hand.stdout

        _, forgive = commands("docs/slurm.md", "Drain sick nodes")
        guest.run(f"flock {RUNS} {forgive}")
        eventually(lambda: slurm.node() == IDLE, "the node to be resumed")


def test_root_can_look_at_a_users_running_job(guest, node):
    with Slurm(guest) as slurm:
        job = slurm.submit("alice", "echo started; sleep 600")
        eventually(lambda: slurm.output(job), "the job to start")
        (look,) = commands("docs/slurm.md", "Look at a running job")
        assert "a0:1" in guest.run(f"{PATH}; cd {JOBS}; {look.replace('4711', job)}").stdout
