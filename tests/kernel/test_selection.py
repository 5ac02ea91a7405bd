"""What is not selected is not read: the stand-ins count the commands that reach them."""

import pytest

from support.either import both_sources
from support.machine import eventually
from support.product import PATIENT, Collectd, rdmastat, report
from support.standin import Adapter
from support.tree import Tree

# What is selected does not depend on the kernel.
pytestmark = pytest.mark.kernel("6.12")

MLX5 = {"local_ack_timeout_err": 3, "rx_write_requests": 4}


def mlx5(name, **more):
    return Adapter(name, hw=MLX5, pma={"port_xmit_data": 5}, **more)


def used(standins, name):
    return {kind: count for kind, count in standins.tallies()[name].items() if count}


def steady_poll(guest, standins, *args):
    """The counters of a0, and the commands that a poll of it takes once its sources are found."""
    counters = report(guest, "-d", "a0", *args).port("a0")["counters"]
    once = used(standins, "a0")
    rdmastat(guest, "-f", "json", *PATIENT, "--slow-interval", 0.05, "-d", "a0", *args, 0.05, 3)
    twice = {kind: count - 2 * once.get(kind, 0) for kind, count in used(standins, "a0").items()}
    return counters, {kind: count / 2 for kind, count in twice.items() if count}


def traced(guest, *args):
    """A report, and the files and sockets that were opened for it."""
    log = guest.folder() / "trace"
    tracer = ["strace", "-f", "-y", "-o", log, "-e", "trace=openat,open,socket,sendto,sendmsg"]
    return report(guest, *args, under=tracer), log.read_text()


@both_sources
def test_an_excluded_device_is_never_touched(guest, standins, source):
    standins.add(mlx5("wanted"), mlx5("spared", device_hw={"x": 1}, ethtool={"rx_prio3_pause": 1}))
    result, trace = traced(guest, "--source", source, "-x", "spa*")
    assert [device["device"] for device in result["devices"]] == ["rxe0", "wanted"]
    assert used(standins, "spared") == {} and used(standins, "wanted")
    opened = [line for line in trace.splitlines() if "open" in line]
    assert any("wanted" in line for line in opened)
    assert not any("spared" in line for line in opened)
    assert ("NETLINK_RDMA" in trace) == (source == "auto")


@pytest.mark.parametrize(
    "config",
    ['Device "wanted"', 'ExcludeDevice "/^sp/"', 'Device "spared"\nIgnoreSelected true'],
    ids=["Device", "ExcludeDevice", "IgnoreSelected"],
)
def test_the_plugin_spares_it_too(guest, standins, config):
    standins.add(mlx5("wanted"), mlx5("spared"))
    with Collectd(guest, config) as collectd:
        values = collectd.next()
    assert values["rdma-wanted-1/derive-tx_bytes"] == 20
    assert not any("spared" in name for name in values)
    assert used(standins, "spared") == {}


def test_one_port_of_two_costs_half(guest, standins):
    standins.add(mlx5("half", ports=2), mlx5("whole", ports=2))
    ports = report(guest, "-d", "half:2", "-d", "whole")["ports"]
    assert [(p["device"], p["port"]) for p in ports] == [("half", 2), ("whole", 1), ("whole", 2)]
    assert 2 * standins.commands("half") == standins.commands("whole")


@pytest.mark.parametrize(
    "metric, counters, kinds",
    [
        ("tx_bytes", {"tx_bytes": 20}, {"pma_ext": 1}),
        ("symbol_error", {"symbol_error": 0}, {"pma": 1}),
        ("timeouts", {"timeouts": 3}, {"hw": 1}),
        ("rx_pause_prio3", {"rx_pause_prio3": 1}, {"ethtool": 1, "query": 1}),  # for its netdev
        ("state", {}, {"query": 1}),
    ],
)
def test_a_metric_costs_only_its_source(guest, standins, metric, counters, kinds):
    standins.add(mlx5("a0", ethtool={"rx_prio3_pause": 1}))
    assert steady_poll(guest, standins, "-m", metric) == (counters, kinds)


def test_everything_costs_24_calls_into_the_driver(guest, standins):
    standins.add(mlx5("a0"))
    _, kinds = steady_poll(guest, standins)
    assert kinds == {"hw": 1, "pma": 13, "pma_ext": 8, "query": 2}


def test_the_plugin_reads_only_its_metrics(guest, standins):
    standins.add(mlx5("a0"))
    with Collectd(guest, 'Metric "tx_bytes"\nDevice "a0"') as collectd:
        assert collectd.next() == {"rdma-a0-1/derive-tx_bytes": 20}
        before = used(standins, "a0")
        eventually(lambda: used(standins, "a0")["pma_ext"] > before["pma_ext"] + 1, "two polls")
        assert used(standins, "a0") | {"pma_ext": 0} == before | {"pma_ext": 0}


def test_the_lean_preset_skips_the_packet_classes(guest, standins):
    standins.add(mlx5("a0"))
    counters = report(guest, "--preset", "lean").port("a0")["counters"]
    assert {"tx_bytes", "timeouts", "symbol_error", "port_xmit_wait"} <= counters.keys()
    assert not counters.keys() & {"rx_write_requests", "port_xmit_data", "unicast_rcv_packets"}
    assert used(standins, "a0")["pma_ext"] == 4


def test_without_groups_no_process_or_resource_is_read(guest):
    with guest.start(["verbs"]) as owner:
        owner.send("open rxe0\nqp 1 init rc 4\n")
        assert [owner.stdout.line()[:2] for _ in range(3)] == ["ok"] * 3
        result, trace = traced(guest, "-g", "none")
        assert not result.get("processes") and f"/proc/{owner.pid}" not in trace
        result, trace = traced(guest)
        assert result.process(owner.pid) and f"/proc/{owner.pid}" in trace


def test_a_root_with_the_live_sys_uses_netlink_and_a_saved_one_does_not(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}))
    live, saved = guest.folder(), Tree(guest.folder())
    saved.add_port("a0", hw_counters={"x": 2})
    bind = (
        f'cd {live} && mkdir sys proc && mount --bind /sys sys && mount --bind /proc proc && "$@"'
    )
    result = report(guest, "--root", live, under=["unshare", "--mount", "sh", "-c", bind, "-"])
    assert result.port("a0")["counters"] == {"x": 1} and "qp" in result.device("rxe0")["gauges"]

    result = report(guest, "--root", saved.root)
    assert [(port["device"], port["counters"]) for port in result["ports"]] == [("a0", {"x": 2})]
