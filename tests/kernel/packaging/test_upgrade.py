"""From the last release's packages to ours, on a node that runs a job and has a past.

The release is replayed from tests/released/. With $RDMA_RELEASED_DEBS, a folder, its real packages
are installed instead.
"""

import json
import os
import re
from pathlib import Path

import pytest

from support.guest import Guest
from support.machine import eventually
from support.packages import Debian, replay_deb
from support.product import Report
from support.standin import GBPS, StandIns
from support.upgrade import COPIES, HEALTH, JOB, KERNEL, live_until_the_upgrade
from support.verdicts import findings

PACKAGES = "collectd-rdma", "rdmastat"


@pytest.fixture(scope="module")
def released_debs(builder):
    if folder := os.environ.get("RDMA_RELEASED_DEBS"):
        return [next(Path(folder).resolve().glob(f"{name}_*.deb")) for name in PACKAGES]
    return [replay_deb(builder, name) for name in PACKAGES]


def leave_the_records(guest):
    live_until_the_upgrade(guest, lambda arguments: None)
    for name, copy in COPIES.items():
        guest.run(f"cat > {name}", stdin=copy.read_text())
    # The records have times since the boot, which must lie in this boot's past.
    written = int(re.search(r" time=(\d+)", COPIES[JOB].read_text())[1]) / 1e9
    eventually(lambda: float(guest.run("cat /proc/uptime").stdout.split()[0]) > written, "time")


def check_health(guest):
    result = guest.run(["rdmastat", "-f", "json", "--deadline", 30, "--since", HEALTH])
    assert result.stderr == ""
    return findings(Report(json.loads(result.stdout)))


def end_the_job(guest):
    """The new package's epilog, on what the release's prolog has left."""
    guest.run("cat > /etc/default/rdma-jobs", stdin='OPTIONS="--deadline 30"\n')
    job = {"SLURM_JOB_ID": Path(JOB).name, "SLURMD_NODENAME": "node1"}
    guest.run(["/usr/share/doc/rdmastat/examples/rdma-epilog"], env=job)
    return Report(json.loads(guest.run("cat /var/log/rdma-jobs/*.node1.json").stdout))


def check_that_the_past_counts(guest):
    standins = StandIns(guest)
    assert check_health(guest) == {"warning link_errors mlx5_0:1"}

    standins.do("mlx5_0:1 pma port_xmit_data 1250", "mlx5_0:1 pma symbol_error 130")
    standins.do("mlx5_3:1 ethtool rx_pause_ctrl_phy 307", "mlx5_3:1 hw local_ack_timeout_err 25")
    job = end_the_job(guest)
    assert job.port("mlx5_0")["rises"].items() >= {"tx_bytes": 1000, "symbol_error": 30}.items()
    assert job.port("mlx5_3")["rises"].items() >= {"rx_pause": 7, "timeouts": 5}.items()

    # Only the release has seen this speed, this adapter and the first 100 errors.
    guest.run(f"cat > {HEALTH}", stdin=COPIES[HEALTH].read_text())
    standins.do(f"mlx5_1:1 speed {GBPS[40]}", "mlx5_2 remove")
    assert check_health(guest) == {
        "critical link_errors mlx5_0:1",
        "critical slow mlx5_1:1",
        "critical missing mlx5_2",
    }


def test_an_upgrade_keeps_the_service_and_the_records_and_a_removal_stops_it(released_debs, debs):
    with Guest(KERNEL) as guest, Debian(guest) as debian:
        leave_the_records(guest)
        debian.dpkg("--install", *released_debs)
        settings = 'RDMASTAT_OPTIONS="-g user --deadline 30"\nRDMASTAT_INTERVAL=0.5\n'
        guest.run("cat > /etc/default/rdmastat", stdin=settings)
        debian.run("systemctl enable --now rdmastat")
        old_pid = debian.main_pid("rdmastat")

        debian.dpkg("--install", *debs)

        pid = debian.main_pid("rdmastat")
        assert old_pid != 0 and pid not in (0, old_pid)
        published = "cat /run/rdmastat/rdma.prom"
        eventually(lambda: "rdma_by_user_" in debian.run(published, check=False).stdout, published)
        assert debian.run(f"readlink /proc/{pid}/exe").stdout == "/usr/bin/rdmastat\n"
        assert debian.run("systemctl is-enabled rdmastat").stdout == "enabled\n"
        check_that_the_past_counts(guest)

        debian.dpkg("--remove", *PACKAGES)

        left = f"/proc/{pid} /run/rdmastat /usr/bin/rdmastat /usr/lib/collectd/rdma.so"
        assert debian.run(f"ls -d {left}", check=False).stdout == ""
