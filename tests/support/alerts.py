"""A node and its aggregator, both real collectd with the shipped configurations."""

import socket

from support.machine import Host, Machine, Process, eventually
from support.product import DEADLINE, PLUGIN, notifications_in
from support.receivers import LOOPBACK, PRINT_VALUES, free_ports, stock_collectd
from support.shipped import sample_config

LOG = 'LoadPlugin logfile\n<Plugin logfile>\nFile "stderr"\n</Plugin>\n'


class Aggregator:
    """It logs its notifications. A node counts as silent when it has missed `timeout` polls."""

    def __init__(self, host: Host, timeout: int = 10000) -> None:
        (self.port,) = free_ports(1, socket.SOCK_DGRAM)
        listen = {'"0.0.0.0" "25826"': f'"{LOOPBACK}" "{self.port}"'}
        config = sample_config("aggregator.conf", listen | {"LoadPlugin write_graphite": ""})
        config = config[: config.index("<Plugin write_graphite>")]
        config += sample_config("thresholds.conf")
        self.process = stock_collectd(host, f"Timeout {timeout}\n{LOG}{PRINT_VALUES}{config}")
        self.process.stderr.until("Initialization complete")
        self._seen = 0

    def add_node(
        self, machine: Machine, keys: str, interval: float, address: str = LOOPBACK
    ) -> Process:
        """`keys` are further lines for <Plugin rdma>."""
        site = {
            "<LoadPlugin rdma>": f'PluginDir "{PLUGIN.parent}"\n<LoadPlugin rdma>',
            "<LoadPlugin network>": 'PluginDir "/usr/lib/collectd"\n<LoadPlugin network>',
            " Interval 60": f" Interval {interval}",
            "FlushInterval 10": f"FlushInterval {interval / 2}",
            '"aggregator.example.com" "25826"': f'"{address}" "{self.port}"',
        }
        more = f"<Plugin rdma>\nDeadline {DEADLINE}\n{keys}\n</Plugin>\n"
        return stock_collectd(machine, sample_config("node.conf", site) + more)

    def await_value(self, identifier: str, value: str = "", times: int = 1) -> None:
        """Wait for it to come that many more times. Both are regular expressions."""
        self.process.stderr.skip()
        for _ in range(times):
            self.process.stderr.until(rf"PUTVAL \w+/{identifier} \S+ [\d.]+:{value}")

    def _notifications(self) -> list[str]:
        return [
            f"{n.severity} {n.plugin_instance or 'host'} {n.type_instance}"
            for n in notifications_in(self.process.stderr.text)
        ]

    def expect(self, *notifications: str, polls: int = 4) -> None:
        """These come, as "OKAY mlx5_0-1 state", and no others for a further number of polls."""
        due = self._seen + len(notifications)
        eventually(lambda: len(self._notifications()) >= due, f"{notifications}")
        self.await_value("rdma_host/gauge-health", times=polls)
        news = self._notifications()[self._seen :]
        assert news == list(notifications), f"{news} came"
        self._seen = due
