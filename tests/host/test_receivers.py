"""The values of saved trees reach every real receiver, whatever their names."""

import pytest

from support.routes import ROUTES, Job, graphite_to_carbon, prometheus_to_node_exporter

pytestmark = pytest.mark.parametrize("route", ROUTES)

HOSTILE = [
    *['a"z', "a\\", 'a\\"', "a z", "a.z", "a_z", "a_Z", "a,z=c", "a;z=c", "a{z}*", "a:1"],
    *["a\nforged 1 1", "a\rz", "a\x1b[2J", "aé", "a\udcff", "a\udcfe", "a" * 62 + "1"],
]


def deliver(route, host, tree, metric, count):
    keys = f'Root "{tree.root}"\nMetric "{metric}"'
    return route(Job(host, host, ["--root", tree.root, "-m", metric], keys, count))


def test_counters_and_gauges_arrive_together(route, host, tree):
    words = {"port_xmit_data": 5000011, "port_rcv_data": 2**61 + 4096}
    tree.add_port("mlx5_0", counters=words, rate="400 Gb/sec (4X NDR)")
    expected = {"tx_bytes": 20000044, "rx_bytes": 16384, "link_speed_bps": 400e9, "responding": 1}
    if route is graphite_to_carbon:
        expected |= {"tx_bytes": 0, "rx_bytes": 0}
    elif route is prometheus_to_node_exporter:  # the only one without signed integers
        expected["rx_bytes"] += 2**63

    stored = deliver(route, host, tree, f"/^({'|'.join(expected)})$/", len(expected))
    assert len(stored) == len(expected)
    for metric, value in expected.items():
        assert [v for name, v in stored.items() if metric in name and "mlx5_0" in name] == [value]


def test_hostile_names_neither_cost_nor_forge_a_series(route, host, tree):
    counters = {name: 100 + i for i, name in enumerate(HOSTILE)}
    devices = {name: 200 + i for i, name in enumerate(HOSTILE)}
    tree.add_port("plain", hw_counters=counters)
    for name, value in devices.items():
        tree.add_port(name, hw_counters={"acks": value})
    values = [*counters.values(), *devices.values()]
    stored = deliver(route, host, tree, "a*", len(values))
    assert sorted(stored.values()) == ([0] * len(values) if route is graphite_to_carbon else values)
