"""The manual's pipes, for a node without an agent, reach real stores."""

from support.machine import eventually
from support.manual import commands
from support.product import RDMASTAT
from support.receivers import LOOPBACK, Carbon, InfluxDB


def pipe(tree, store, site):
    """The line for that store, with what a site would put in."""
    (block,) = commands("docs/deployment.md", "Without an agent")
    (line,) = [line for line in block.splitlines() if store in line]
    for old, new in site.items():
        assert old in line
        line = line.replace(old, new)
    tree.add_port("mlx5_0", counters={"port_xmit_data": 5})
    return (
        f'rdmastat() {{ {RDMASTAT} --root {tree.root} --hostname n1 --deadline 30 "$@"; }}; {line}'
    )


def test_to_graphite(host, tree):
    with Carbon(host) as carbon:
        site = {" 60 ": " 0.2 ", "graphite.example.com 2003": f"{LOOPBACK} {carbon.port}"}
        host.start(pipe(tree, "graphite", site))
        state = "n1.rdma_port-mlx5_0-1.gauge-state"
        assert set(eventually(lambda: carbon.series().get(state), state)) == {4}


def test_to_influxdb(host, tree):
    with InfluxDB(host) as influxdb:
        influxdb.query("native", "CREATE DATABASE rdma")
        site = {"influxdb.example.com:8086": f"{LOOPBACK}:{influxdb.port}"}
        host.run(pipe(tree, "influxdb", site), env={"no_proxy": LOOPBACK})
        (row,) = influxdb.query("rdma", "SELECT tx_bytes FROM rdma_port")
        assert row["tx_bytes"] == 20
