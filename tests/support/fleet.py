"""A made-up fleet whose true figures are known, and what each store would hold of it.

Every node has a cabled and an uncabled port, and polls once a minute at a second of its own.
"""

from dataclasses import dataclass
from typing import Iterator

NODES = 200
POLL_SECONDS = 60
NODES_OF_A_JOB, QPS_OF_A_NODE = 16, 100

SICK = 137  # its port is in INIT
WARNED = range(10, 22)
UNKNOWN = range(30, 41)
LACKS_AN_ADAPTER = 50
RECOVERED = 5  # critical until three minutes ago
REBOOTED = 0  # five minutes ago
DEAD = 199  # critical, and then silent for the last 14 minutes
SAMPLE = 42  # has every metric of the dashboards
LIVING = [node for node in range(NODES) if node != DEAD]

SAMPLE_COUNTERS = """
    link_downs symbol_error rx_errors retries_exceeded retransmits out_of_sequence rnr_naks tx_drops
    rx_drops ecn_marked cnp_sent cnp_handled rx_pause port_xmit_wait
""".split()
SAMPLE_GAUGES = {
    "port": ["link_speed_bps", "tx_peak_bps", "rx_peak_bps"],
    "device": ["temperature_celsius"],
    "job": ["processes", "qp_error", "memlock_percent"],
}
CABLED, UNCABLED = "mlx5_0", "mlx5_1"


@dataclass(frozen=True)
class Series:
    node: int
    scope: str  # host, device, port or job
    key: str  # a device's name or a job's id
    name: str
    level: int  # a gauge's value, or a counter's rise a second
    is_counter: bool = False

    @property
    def instance(self) -> str:
        return f"{self.key}-1" if self.scope == "port" else self.key

    @property
    def plugin(self) -> str:
        if self.scope == "job":
            return "rdma_traffic_by_job" if self.is_counter else "rdma_by_job"
        return "rdma" if self.is_counter else f"rdma_{self.scope}"

    @property
    def type(self) -> str:
        return "derive" if self.is_counter else "gauge"

    @property
    def identifier(self) -> str:
        """collectd's, without the host."""
        return f"{self.plugin}{'-' * bool(self.key)}{self.instance}/{self.type}-{self.name}"

    @property
    def family(self) -> str:
        """Its name in Prometheus."""
        scope = self.scope.replace("job", "by_job")
        return f"rdma_{scope}_{self.name}{'_total' * self.is_counter}"

    @property
    def labels(self) -> dict[str, str]:
        return {
            "device": {"device": self.key},
            "port": {"device": self.key, "port": "1"},
            "job": {"slurm_job": self.key},
        }.get(self.scope, {})


def job_of(node: int) -> str:
    return str(4709 + node // NODES_OF_A_JOB)


def sent(node: int) -> int:
    """Bytes a second. It receives twice as many, and its job shares a quarter of them."""
    return (node + 1) * 10**6


def series_of(node: int) -> Iterator[Series]:
    health = 2 if node in (SICK, DEAD) else 1 if node in WARNED else 3 if node in UNKNOWN else 0
    job = job_of(node)
    yield Series(node, "host", "", "health", 2 if node == LACKS_AN_ADAPTER else health)
    yield Series(node, "device", CABLED, "health", health)
    yield Series(node, "port", CABLED, "health", health)
    yield Series(node, "port", CABLED, "state", 2 if node == SICK else 4)
    yield Series(node, "port", UNCABLED, "health", 0)
    yield Series(node, "port", UNCABLED, "state", 1)
    yield Series(node, "port", UNCABLED, "tx_bytes", 0, True)
    yield Series(node, "port", CABLED, "tx_bytes", sent(node), True)
    yield Series(node, "port", CABLED, "rx_bytes", 2 * sent(node), True)
    yield Series(node, "job", job, "qp", QPS_OF_A_NODE)
    yield Series(node, "job", job, "exclusive_tx_bytes", sent(node) * 3 // 4, True)
    yield Series(node, "job", job, "shared_tx_bytes", sent(node) // 4, True)
    if node in (SAMPLE, SAMPLE + 1):
        yield Series(node, "port", CABLED, "timeouts", 3 * (node == SAMPLE), True)
        yield Series(node, "port", CABLED, "tx_pause", node, True)
    if node == SAMPLE:
        for number, name in enumerate(SAMPLE_COUNTERS, 1):
            yield Series(node, "port", CABLED, name, 10 * number, True)
        for scope, names in SAMPLE_GAUGES.items():
            for number, name in enumerate(names, 1):
                yield Series(node, scope, job if scope == "job" else CABLED, name, number)


def _points(series: Series, now: int, minutes_ahead: int) -> Iterator[tuple[int, int]]:
    """Times and values from 20 minutes back. Polls waver, and so some slip into another minute."""
    node, last = series.node, now + 60 * minutes_ahead
    total, before = 10**15, 0
    for poll in range(-20, minutes_ahead):
        time = now + POLL_SECONDS * poll + node * POLL_SECONDS // NODES + (poll + node) % 3
        if time > last or (node == DEAD and poll >= -15):
            return
        if series.is_counter:
            total *= (node, poll) != (REBOOTED, -5)
            total += series.level * (time - (before or time))
            yield time, total
        else:
            was_sick = node == RECOVERED and series.name == "health" and poll < -3
            yield time, 2 if was_sick else series.level
        before = time


def _all_series() -> Iterator[Series]:
    for node in range(NODES):
        yield from series_of(node)


def graphite_points(now: int) -> list[tuple[str, int, int]]:
    """Paths, values and times. write_graphite sends rates, and none where a total fell."""
    points = []
    for series in _all_series():
        path, before = f"n{series.node}.{series.identifier.replace('/', '.')}", None
        for time, value in _points(series, now, 0):
            if not series.is_counter:
                points.append((path, value, time))
            elif before is not None and value >= before:
                points.append((path, series.level, time))
            before = value
    return points


def influxdb_lines(now: int, suffix: str, nodes: range = range(NODES)) -> str:
    """They go on into the future, since queries reach up to InfluxDB's own clock."""
    lines = []
    for series in _all_series():
        if series.node in nodes:
            key = f"{series.plugin}{suffix},host=n{series.node}"
            key += f",instance={series.instance}" * bool(series.key)
            key += f",type={series.type},type_instance={series.name}"
            lines += [f"{key} value={v} {t * 10**9}\n" for t, v in _points(series, now, 15)]
    return "".join(lines)


def openmetrics(now: int) -> str:
    lines = []
    for series in _all_series():
        labels = series.labels | {"instance": f"n{series.node}", "job": "node"}
        key = series.family + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}"
        lines += [f"{key} {value} {time}\n" for time, value in _points(series, now, 0)]
    return "".join(lines) + "# EOF\n"
