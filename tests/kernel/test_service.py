"""The shipped unit under real systemd, which runs as the first process of a PID namespace."""

import shutil

import pytest

from support.formats import parse_prometheus, series
from support.machine import eventually
from support.product import RDMASTAT
from support.shipped import CONTRIB
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.1")

UNIT = CONTRIB / "rdmastat.service"
CGROUP = "/sys/fs/cgroup/service-test"
RUN = "/tmp/service-run"  # systemd's /run, as the test sees it
UNITS = {
    "sysinit.target": "[Unit]\n",
    "basic.target": "[Unit]\n",
    "default.target": "[Unit]\nWants=rdmastat.service owner.service\n",
    "owner.service": """
        [Service]
        User=daemon
        ExecStart=sh -c '(echo open rxe0; echo qp 3; sleep 600) | /run/lab/bin/verbs'
    """,
}


@pytest.fixture
def systemd(guest):
    """Starts systemd with no units but ours."""
    folder = guest.folder()
    shutil.copy(UNIT, folder)
    for name, text in UNITS.items():
        (folder / name).write_text(text)
    (folder / "start").write_text(
        f"""set -e
        mkdir -p {RUN} && cp -a /run/lab {RUN} && mount --bind {RUN} /run
        umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup
        exec env container=test SYSTEMD_UNIT_PATH={folder} SYSTEMD_GENERATOR_PATH=/none \\
            /lib/systemd/systemd --log-target=null
        """
    )
    process = guest.start(
        f"""set -e
        cp {RDMASTAT} /usr/bin/rdmastat
        echo 'RDMASTAT_OPTIONS="-g user --deadline 30 0.5"' > /etc/default/rdmastat
        mkdir {CGROUP} && echo $$ > {CGROUP}/cgroup.procs
        exec unshare --pid --cgroup --mount-proc --kill-child sh {folder}/start
        """
    )
    yield
    process.__exit__()
    remove_cgroups = f"find {CGROUP} -depth -type d -exec rmdir {{}} +"
    eventually(lambda: guest.run(remove_cgroups, check=False).status == 0, "systemd to end")
    guest.run(["rm", "-r", "/usr/bin/rdmastat", "/etc/default/rdmastat", RUN])


def test_the_sandbox_hides_no_reading(guest, standins, systemd):
    standins.add(Adapter("mlx5_0", pma={"port_xmit_data": 5}, ethtool={"rx_pause_ctrl_phy": 7}))
    expected = {
        series("rdma_port_tx_bytes_total", device="mlx5_0", port=1): 20,
        series("rdma_port_rx_pause_total", device="mlx5_0", port=1): 7,
        series("rdma_by_user_qp", user="daemon"): 3,
        series("rdma_by_user_threads", user="daemon"): 1,
        series("rdma_host_page_bytes"): 4096,
    }

    def reported():
        text = guest.run(["cat", f"{RUN}/rdmastat/rdma.prom"], user="nobody", check=False).stdout
        return text and parse_prometheus(text).items() >= expected.items()

    eventually(reported, "every reading in a file that any user can read")
