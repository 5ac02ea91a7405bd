"""The shipped configurations, in the programs that read them."""

import re
import socket

from support.machine import eventually
from support.product import COLLECTD, PLUGIN, Collectd, collectd_config
from support.receivers import LOOPBACK, PRINT_VALUES, Carbon, free_ports, stock_collectd
from support.shipped import CONTRIB, sample_config
from support.tree import Tree

AGENTS = 50


def printed(process):
    """Each value of the plugin that a collectd has printed, as (identifier, time, value)."""
    return set(re.findall(r"PUTVAL (\S+/rdma\S+) \S+ ([\d.]+):(\S+)\n", process.stderr.text))


def test_fifty_nodes_reach_graphite_through_one_aggregator(host):
    (port,) = free_ports(1, socket.SOCK_DGRAM)
    carbon = Carbon(host)
    site = {
        '"0.0.0.0" "25826"': f'"{LOOPBACK}" "{port}"',
        '"localhost"': f'"{LOOPBACK}"',
        '"2003"': f'"{carbon.port}"',
    }
    aggregator = stock_collectd(host, sample_config("aggregator.conf", site) + PRINT_VALUES)
    aggregator.stderr.until("Initialization complete")

    aggregator_address = {'"aggregator.example.com" "25826"': f'"{LOOPBACK}" "{port}"'}
    node = sample_config("node.conf", aggregator_address | {" Interval 60": " Interval 2"})
    agents = []
    for number in range(AGENTS):
        tree = Tree(host.folder())
        for device in "mlx5_0", "mlx5_1":
            counters = {"port_xmit_data": number, "port_rcv_data": 7, "symbol_error": 1}
            tree.add_port(device, counters=counters, rate=f"{number + 1} Gb/sec (4X EDR)")
        extra = f'Hostname "n{number}"\n{node}'
        agents.append(Collectd(host, f'Root "{tree.root}"', interval=2, extra=extra))
    # `resets` begins with the second poll, and a rate takes two values.
    for agent in agents:
        agent.next(), agent.next(), agent.next()
    for agent in agents:
        agent.stop()

    sent = set().union(*(printed(agent.process) for agent in agents))
    series = {name.replace("/", ".") for name, _, _ in sent}
    assert {f"n{number}.rdma-mlx5_1-1.derive-tx_bytes" for number in range(AGENTS)} <= series
    eventually(lambda: len(printed(aggregator)) >= len(sent), f"all {len(sent)} values")
    assert printed(aggregator) == sent
    assert re.search(r"/collectd-write_queue/derive-dropped \S+ \S+:0\n", aggregator.stderr.text)

    aggregator.stop()
    eventually(lambda: series <= set(carbon.series()), f"all {len(series)} series")
    stored = carbon.series()
    for number in range(AGENTS):
        assert (
            stored[f"n{number}.rdma_port-mlx5_1-1.gauge-link_speed_bps"][-1] == (number + 1) * 1e9
        )


def test_the_commented_configuration_works_as_it_is_and_with_every_key(host, tree):
    tree.add_port("mlx5_0")
    shipped = sample_config("rdma.conf")
    # The GPU address is not one of this test's.
    every_key = re.sub(r"#(?!GPUAddress)(?=[A-Z])", "", shipped)
    for config in shipped, every_key:
        path = collectd_config(
            host.folder(), f'{config}<Plugin rdma>\nRoot "{tree.root}"\n</Plugin>'
        )
        assert "[error]" not in host.run([COLLECTD, "-T", "-C", path]).stderr


def test_the_plugin_can_have_an_interval_of_its_own(host, tree):
    tree.add_port("mlx5_0")
    shipped = sample_config("rdma.conf", {"</LoadPlugin>": "Interval 0.3\n</LoadPlugin>"})
    config = f"""{PRINT_VALUES}
        PluginDir "{PLUGIN.parent}"
        {shipped}
        <Plugin rdma>
          Root "{tree.root}"
        </Plugin>
    """
    collectd = stock_collectd(host, config, interval=3600)

    for _ in range(3):
        collectd.stderr.until(r"/gauge-page_bytes interval=0\.300 ")
    assert "polls every 0.3 s" in collectd.stderr.text


def test_the_log_gives_the_interval_in_force_when_a_later_block_is_ignored(host, tree):
    later = "<LoadPlugin rdma>\nInterval 60\n</LoadPlugin>"
    collectd = Collectd(host, f'Root "{tree.root}"', interval=0.25, extra=later)
    collectd.process.stderr.until(r"polls every 0\.25 s\. Only the first LoadPlugin")


def test_systemd_rates_the_unit_as_hardened(host):
    unit = CONTRIB / "rdmastat.service"
    # It fails above this exposure, of 100.
    host.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit])
