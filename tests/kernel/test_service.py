"""The shipped unit under real systemd."""

import pytest

from support.formats import parse_prometheus, series
from support.machine import eventually
from support.manual import blocks
from support.product import PATIENT, RDMASTAT, rdmastat
from support.shipped import CONTRIB
from support.standin import Adapter
from support.systemd import RUN, Systemd

pytestmark = pytest.mark.kernel("6.1")

UNITS = {
    "rdmastat.service": (CONTRIB / "rdmastat.service").read_text(),
    "default.target": "[Unit]\nWants=rdmastat.service owner.service\n",
    "owner.service": """
        [Service]
        User=daemon
        ExecStart=sh -c '(echo open rxe0; echo qp 3; sleep 600) | /run/lab/bin/verbs'
    """,
}


@pytest.fixture
def install(guest):
    """Puts the poller in its place, with these options. They do not include the interval."""

    def with_options(options):
        settings = f'RDMASTAT_OPTIONS="--deadline 30 {options}"\nRDMASTAT_INTERVAL=0.5\n'
        guest.run(f"cp {RDMASTAT} /usr/bin/rdmastat && cat > /etc/default/rdmastat", stdin=settings)

    yield with_options
    guest.run(["rm", "/usr/bin/rdmastat", "/etc/default/rdmastat"])


def await_readings(guest, expected):
    """Wait for a file that any user can read and that has these readings, and return all of it."""

    def published():
        text = guest.run(["cat", f"{RUN}/rdmastat/rdma.prom"], user="nobody", check=False).stdout
        readings = parse_prometheus(text) if text else {}
        return readings.items() >= expected.items() and readings

    return eventually(published, f"{expected}")


def test_the_sandbox_hides_no_reading_and_the_service_goes_on(guest, standins, install):
    standins.add(Adapter("mlx5_0", pma={"port_xmit_data": 5}, ethtool={"rx_pause_ctrl_phy": 7}))
    sent = series("rdma_port_tx_bytes_total", device="mlx5_0", port=1)
    install("-g user --packet-shares --peak-interval 100ms")

    with Systemd(guest, UNITS):
        await_readings(guest, {sent: 20})
        standins.do("mlx5_0:1 pma port_xmit_data 6")
        expected = {
            sent: 24,
            series("rdma_port_rx_pause_total", device="mlx5_0", port=1): 7,
            series("rdma_port_tx_peak_bps", device="mlx5_0", port=1): 0,
            series("rdma_port_health", device="mlx5_0", port=1): 0,
            series("rdma_by_user_qp", user="daemon"): 3,
            series("rdma_by_user_threads", user="daemon"): 1,
            series("rdma_host_ports_active"): 2,
            series("rdma_host_page_bytes"): 4096,
        }
        outside = rdmastat(guest, "-f", "prometheus", "-g", "none", *PATIENT, user="nobody").stdout
        inside = await_readings(guest, expected)

    assert parse_prometheus(outside).keys() - inside.keys() == set()


def test_the_manuals_drop_in_opens_the_way_to_a_gpus_device_file(guest, install):
    (drop_in,) = blocks("docs/deployment.md", "ini")
    # NVML opens /dev/nvidiactl, a character device with the same permissions as this one.
    probe = "[Service]\nExecStartPre=sh -c ': <> /dev/infiniband/uverbs0'\n"
    drop_ins = {"rdmastat.service.d/a.conf": drop_in, "rdmastat.service.d/b.conf": probe}
    install("")

    with Systemd(guest, UNITS | drop_ins):
        await_readings(guest, {series("rdma_host_page_bytes"): 4096})
