"""With the shipped configurations, jobs come and go in silence, and their faults are told once."""

import pytest

from support.alerts import Aggregator
from support.guest import HOST_LOOPBACK
from support.owners import Verbs
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.1")

MEMLOCK = 4 << 20


def job(guest, user, pinned_bytes):
    under = ["prlimit", f"--memlock={MEMLOCK}", "setpriv", f"--reuid={user}"]
    return Verbs(guest, "open rxe0", f"mr {pinned_bytes}", "qp 2 rts", under=under)


def test_jobs_and_stray_timeouts_are_silent_and_their_faults_are_not(host, guest, standins):
    # As mlx5 before Linux 6.11, it has no counter of exceeded retries.
    standins.add(Adapter("mlx5_0", hw={"local_ack_timeout_err": 50}, pma={}))
    aggregator = Aggregator(host)
    aggregator.add_node(guest, "", interval=0.3, address=HOST_LOOPBACK)
    aggregator.expect()

    for user in "daemon", "nobody":
        owner = job(guest, user, MEMLOCK // 2)
        aggregator.await_value(f"rdma_by_user-{user}/gauge-memlock_percent", "5")
        owner.exit()
        aggregator.expect()
    standins.do("mlx5_0:1 hw local_ack_timeout_err 52")
    aggregator.await_value("rdma-mlx5_0-1/derive-timeouts", "52")
    aggregator.expect()

    owner = job(guest, "nobody", MEMLOCK * 7 // 8)
    aggregator.expect("WARNING nobody memlock_percent")
    owner.exit()
    aggregator.expect("OKAY nobody memlock_percent")

    standins.do("mlx5_0:1 hw local_ack_timeout_err 60")
    aggregator.expect("WARNING mlx5_0-1 timeouts")
    standins.do("mlx5_0:1 hw local_ack_timeout_err 90")
    aggregator.expect()
