"""A node's life before an upgrade, in which the last release left its --since files.

The files name each adapter by the order in which it was registered, so the guest must be new.
"""

from pathlib import Path
from typing import Callable

from support.guest import Guest
from support.machine import eventually
from support.standin import InfiniBand, Roce, StandIns

KERNEL = "6.1"
BOOT_ID = "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"
# Where the release's scripts for Slurm keep their records, and the copies of those.
HEALTH, JOB = "/run/rdma-health.since", "/run/rdma-jobs/4711"
RECORDED = Path(__file__).resolve().parents[1] / "released"
COPIES = {HEALTH: RECORDED / "health.since", JOB: RECORDED / "job.since"}


def live_until_the_upgrade(guest: Guest, run: Callable[[str], object]) -> None:
    """`run` gets the arguments of each run of the release: two health checks, and a prolog."""
    guest.run(f"echo {BOOT_ID} > /run/id && mount --bind /run/id /proc/sys/kernel/random/boot_id")
    guest.run(["mkdir", Path(JOB).parent])
    standins = StandIns(guest)
    standins.add(*(InfiniBand(f"mlx5_{n}", f"0000:1{n}:00.0") for n in range(3)))
    standins.add(Roce("mlx5_3", "eth3", hw={"local_ack_timeout_err": 20}))
    state = "cat /sys/class/infiniband/mlx5_3/ports/1/state"
    eventually(lambda: "ACTIVE" in guest.run(state).stdout, "the Ethernet link")
    standins.do("mlx5_0:1 pma port_xmit_data 1000", "mlx5_3:1 ethtool rx_pause_ctrl_phy 300")

    run(f"--health=drain --since {HEALTH}")
    standins.do("mlx5_0:1 pma symbol_error 100")
    run(f"--health=drain --since {HEALTH}")
    run(f"--since {JOB} --group-by none")
