"""A real Slurm runs the shipped health script."""

import pytest

from support.machine import eventually
from support.shipped import CONTRIB
from support.slurm import NODE, Slurm
from support.standin import ACTIVE, DOWN, GBPS, Adapter

pytestmark = pytest.mark.kernel("6.12")

SETTINGS, RUNS = "/etc/default/rdma-health", "/run/health-runs"


@pytest.fixture
def slurm(guest):
    guest.run(f"echo \"OPTIONS='--expect 2x100G -x spare* --deadline 30'\" > {SETTINGS}; :>{RUNS}")
    with Slurm(guest, "HealthCheckInterval=3") as running:
        yield running
    guest.run(["rm", "-f", SETTINGS, RUNS, "/run/rdma-health.since"])


def test_it_drains_a_sick_node_with_our_reason_and_leaves_a_healthy_one(guest, standins, slurm):
    def statuses_of_two_more_checks():
        """The first may have begun before this call."""

        def statuses():
            return guest.run(["cat", RUNS]).stdout.split()

        before = len(statuses())
        return eventually(lambda: statuses()[before + 1 :], "two more health checks")

    standins.add(Adapter("a0", pma={}), Adapter("a1", pma={}), Adapter("spare0"))
    # On a busy machine a check outlasts this short interval, and they must not pile up.
    one_at_a_time = f"exec 9< {RUNS}; /usr/bin/flock -n 9 || exit 0"
    slurm.set_hook("health", f"{one_at_a_time}; {CONTRIB}/slurm/rdma-health; echo $? >> {RUNS}")
    standins.do(f"spare0:1 state {DOWN}")
    assert set(statuses_of_two_more_checks()) == {"0"}
    assert slurm.node() == ("idle", "none")

    standins.do(f"a1:1 speed {GBPS[40]}")
    slurm.await_state("drain")
    reason = "RDMA CRITICAL: a1:1 40G, expected 100G"
    assert slurm.node() == ("drain", reason)

    standins.do(f"a0:1 state {DOWN}")
    statuses_of_two_more_checks()
    assert slurm.node() == ("drain", reason)

    # A saturated counter is a warning, which drains nothing.
    standins.do(f"a0:1 state {ACTIVE}", f"a1:1 speed {GBPS[100]}")
    standins.do("a0:1 pma local_link_integrity_errors 15")
    statuses_of_two_more_checks()
    slurm.control(f"update NodeName={NODE} State=RESUME")
    assert set(statuses_of_two_more_checks()) == {"0"}
    assert slurm.run("alice", ["srun", "id", "-un"]).stdout == "alice\n"
    slurm.await_state("idle")
    assert slurm.node() == ("idle", "none")
