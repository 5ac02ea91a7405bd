"""Device and metric patterns and the lean preset choose the same in both front ends."""

import re

import pytest

from support.product import PATIENT, Collectd, Poller, rdmastat

FLAGS = {
    "Device": "--device",
    "ExcludeDevice": "--exclude-device",
    "Metric": "--metric",
    "ExcludeMetric": "--exclude-metric",
    "Preset": "--preset",
}


@pytest.fixture
def series(host, tree):
    """The identifiers that some settings, such as "Device mlx5_0", give."""
    counters = dict.fromkeys(["port_xmit_data", "symbol_error", "port_xmit_wait"], 1)
    for device, port in ("mlx5_0", 1), ("mlx5_0", 2), ("mlx5_10", 1), ("efa_0", 1):
        tree.add_port(device, port, counters=counters, hw_counters={"rx_write_requests": 2})

    def select(settings):
        pairs = [setting.split() for setting in settings]
        config = "".join(f'{key} "{value}"\n' for key, value in pairs)
        with Collectd(host, f'Root "{tree.root}"\n{config}', interval=0.05) as collectd:
            from_plugin = set(collectd.next())
        flags = [f"{FLAGS[key]}={value}" for key, value in pairs]
        text = rdmastat(host, "--root", tree.root, "--deadline", 30, "-f", "putval", *flags).stdout
        assert set(re.findall(r'^PUTVAL "[^/]*/(.*)"', text, re.M)) == from_plugin
        return from_plugin

    return select


@pytest.mark.parametrize(
    "settings, ports",
    [
        ([], "efa_0-1 mlx5_0-1 mlx5_0-2 mlx5_10-1"),
        (["Device mlx5_0"], "mlx5_0-1 mlx5_0-2"),
        (["Device mlx5_0:2", "Device efa*"], "efa_0-1 mlx5_0-2"),
        (["Device mlx5_*:1"], "mlx5_0-1 mlx5_10-1"),
        (["Device /_1[0-9]$/"], "mlx5_10-1"),
        (["ExcludeDevice /^mlx/"], "efa_0-1"),
        (["Device mlx*", "ExcludeDevice mlx5_0:1"], "mlx5_0-2 mlx5_10-1"),
    ],
    ids=str,
)
def test_devices(series, settings, ports):
    found = re.findall(r"rdma-(\S+)/derive-tx_bytes", " ".join(sorted(series(settings))))
    assert found == ports.split()


@pytest.mark.parametrize(
    "settings, names",
    [
        (["Metric tx_bytes"], "tx_bytes"),
        (["Metric port_xmit_*", "Metric /^resp/"], "port_xmit_data port_xmit_wait responding"),
        (["Metric *state", "ExcludeMetric phys*"], "state"),
        (
            ["Metric /bytes$|data/", "ExcludeMetric /^(port|memory|hugepage)/"],
            "page_bytes tx_bytes",
        ),
    ],
    ids=str,
)
def test_metrics(series, settings, names):
    assert {name.rpartition("-")[2] for name in series(settings)} == set(names.split())


def test_the_lean_preset_and_what_is_added_to_it(series):
    lean = series(["Preset lean", "Device efa_0"])
    names = {name.rpartition("-")[2] for name in lean}
    assert names >= {"tx_bytes", "symbol_error", "port_xmit_wait"}
    assert names >= {"state", "link_speed_bps", "responding"}
    assert not names & {"port_xmit_data", "rx_write_requests", "poll_seconds"}
    more = series(["Preset lean", "Device efa_0", "Metric rx_write_*"])
    assert more == lean | {"rdma-efa_0-1/derive-rx_write_requests"}


@pytest.mark.parametrize(
    "metric, option", [("tx_peak_bps", "--peak-interval=0.2"), ("pinned_bytes", "--group-by=user")]
)
def test_a_metric_that_is_switched_off_says_so(host, tree, metric, option):
    tree.add_port("mlx5_0")
    options = ["--root", tree.root, "-f", "json", *PATIENT, "-g", "none", "-m", metric]
    assert f'"{metric}" matches no metric' in rdmastat(host, *options).stderr
    assert rdmastat(host, *options, option).stderr == ""


def test_a_pattern_that_matches_no_device_says_so_once(host, tree):
    tree.add_port("mlx5_0")
    for running in (
        Poller(host, "--root", tree.root, "-d", "mlx5_0", "-d", "mlx6*", interval=0.05),
        Collectd(host, f'Root "{tree.root}"\nDevice "mlx5_0" "mlx6*"', interval=0.05),
    ):
        for _ in range(5):
            assert "mlx5_0" in str(running.next())
        running.stop()
        assert sum("mlx6*" in line for line in running.log) == 1
        assert not any("mlx5_0" in line for line in running.log)
