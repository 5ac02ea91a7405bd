"""Every way from the product to a store.

A route runs the product on a machine, waits until a real receiver on the host holds `count`
series, and returns the latest value of each under the name that the receiver gives it.
"""

import shutil
from dataclasses import dataclass
from functools import partial
from typing import Callable, Mapping

from support.formats import parse_prometheus
from support.guest import HOST_LOOPBACK
from support.machine import Host, Machine, eventually
from support.product import HOSTNAME, PATIENT, RDMASTAT, Collectd, rdmastat
from support.receivers import LOOPBACK, Carbon, InfluxDB, NodeExporter
from support.receivers import stock_collectd, write_graphite, write_network

# collectd's writers send only when a buffer is full.
INTERVAL = 0.1

Stored = Mapping[str, float]


@dataclass
class Job:
    host: Host
    machine: Machine
    flags: list[object]  # for rdmastat
    keys: str  # the same for the plugin
    count: int

    @property
    def address(self) -> str:
        return LOOPBACK if self.machine is self.host else HOST_LOOPBACK

    @property
    def arguments(self) -> list[object]:
        return [*PATIENT, *self.flags]

    def collectd(self, writer: str) -> Collectd:
        return Collectd(self.machine, self.keys, interval=INTERVAL, extra=writer)

    def output(self, *args: object) -> str:
        return rdmastat(self.machine, "--hostname", HOSTNAME, *self.arguments, *args).stdout

    def wait(self, read: Callable[[], Stored]) -> Stored:
        eventually(lambda: len(read()) >= self.count, f"{self.count} series")
        return read()


def _latest(carbon: Carbon) -> Stored:
    return {path: values[-1] for path, values in carbon.series().items()}


def plugin_to_carbon(job: Job) -> Stored:
    with Carbon(job.host) as carbon:
        writer = write_graphite(carbon.port, job.address, "StoreRates false")
        with job.collectd(writer):
            return job.wait(partial(_latest, carbon))


def plugin_to_influxdb_by_network(job: Job) -> Stored:
    with InfluxDB(job.host) as influxdb:
        with job.collectd(write_network(influxdb.collectd_port, job.address)):
            return job.wait(partial(influxdb.latest, "collectd", HOSTNAME))


def plugin_to_influxdb_by_udp(job: Job) -> Stored:
    with InfluxDB(job.host) as influxdb:
        writer = write_network(influxdb.udp_port, job.address, "write_influxdb_udp")
        with job.collectd(writer):
            return job.wait(partial(influxdb.latest, "udp", HOSTNAME))


def putval_under_exec(job: Job) -> Stored:
    # The exec plugin refuses to run anything as root, and nobody may not reach the build.
    user = job.machine.run(["id", "-un"]).stdout.strip().replace("root", "nobody")
    program = shutil.copy(RDMASTAT, job.machine.folder())
    words = " ".join(f'"{word}"' for word in [user, program, "-f", "putval", *job.arguments])
    with InfluxDB(job.host) as influxdb:
        config = f"LoadPlugin exec\n<Plugin exec>\nExec {words}\n</Plugin>\n"
        config += write_network(influxdb.collectd_port, job.address)
        with stock_collectd(job.machine, config, INTERVAL):
            return job.wait(partial(influxdb.latest, "collectd", HOSTNAME))


def graphite_to_carbon(job: Job) -> Stored:
    """The only route on which counters arrive as rates."""
    with Carbon(job.host) as carbon:
        carbon.send(job.output("-f", "graphite", 0.2, 1))
        return job.wait(partial(_latest, carbon))


def influx_to_influxdb(job: Job) -> Stored:
    with InfluxDB(job.host) as influxdb:
        influxdb.write(job.output("-f", "influx"))
        rows = influxdb.query("native", "SELECT * FROM /./ GROUP BY *")
    return {
        f"{[tag for tag in row.values() if isinstance(tag, str)]} {field}": value
        for row in rows
        if not row["measurement"].endswith("_info")
        for field, value in row.items()
        if field != "time" and not isinstance(value, str)
    }


def prometheus_to_node_exporter(job: Job) -> Stored:
    folder = job.machine.folder()
    job.output("-f", "prometheus", "--output", folder / "rdma.prom")
    job.host.run(["promtool", "check", "metrics"], stdin=(folder / "rdma.prom").read_text())
    with NodeExporter(job.host, folder) as exporter:
        scraped = exporter.scrape()
    assert "\nnode_textfile_scrape_error 0\n" in scraped, exporter.log
    return {
        f"{name} {sorted(labels)}": value
        for (name, labels), value in parse_prometheus(scraped).items()
        if not name.startswith(("node_", "promhttp_")) and not name.endswith("_info")
    }


ROUTES = [
    plugin_to_carbon,
    plugin_to_influxdb_by_network,
    plugin_to_influxdb_by_udp,
    putval_under_exec,
    graphite_to_carbon,
    influx_to_influxdb,
    prometheus_to_node_exporter,
]
