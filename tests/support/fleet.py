"""A made-up fleet whose true figures are known, and what each store would hold of it.

Every node has a cabled and an uncabled port, and polls once a minute at a second of its own.
"""

from dataclasses import dataclass
from typing import Iterator

Points = list[tuple[int, int]]

DAY = 86400
NODES = 200
POLL_SECONDS = 60
NODES_OF_A_JOB, QPS_OF_A_NODE = 16, 100

SICK = 137  # its port is in INIT
SICK_GUID = "a088:c203:0012:3456"
WARNED = range(10, 22)
UNKNOWN = range(30, 41)
LACKS_AN_ADAPTER = 50
RECOVERED = 5  # critical until three minutes ago
REBOOTED = 0  # five minutes ago
DEAD = 199  # critical, and then silent for the last 14 minutes
SAMPLE = 42  # has every metric of the dashboards
OLD_FIRMWARE = range(60, 63)
FIRMWARE = {"28.39.1002": "28_39_1002_0123456789", "28.36.1010": "28_36_1010_9876543210"}
# One job's nodes, 128 to 143, have each kind of trouble. SICK is among them.
TROUBLED_JOB = "4717"
PASSING_HEALTH = {130: 1, 133: 3, 140: 2}  # until three minutes ago
IDLE_RAILS = {129: 1, 130: 1, 135: 2}
DISTRESS = {"tx_pause": 131, "ecn_marked": 132, "xmit_wait": 134, "timeouts": 136}
# Past findings of cabled ports: the node, the rule, the days ago and the severity.
HISTORY = [
    *((70, "flapping", days, 2) for days in (3, 12, 28)),
    (70, "link_errors", 3, 1),
    *((71, "margin", days, 1) for days in range(2, 24)),
    *((72, "link_errors", days, 2) for days in (5, 31, 32, 33, 34)),
    (72, "margin", 5, 1),
    (73, "flapping", 20, 1),
    (73, "margin", 9, 1),
    *((74, "down", days, 2) for days in range(2, 9)),
]
LIVING = [node for node in range(NODES) if node != DEAD]

SAMPLE_COUNTERS = """
    link_downs symbol_error rx_errors retries_exceeded retransmits out_of_sequence rnr_naks tx_drops
    rx_drops ecn_marked cnp_sent cnp_handled rx_pause port_xmit_wait fec_uncorrected
""".split()
SAMPLE_GAUGES = {
    "port": ["link_speed_bps", "tx_peak_bps", "rx_peak_bps", "raw_ber"],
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
    earlier_level: int | None = None  # a gauge's value until three minutes ago

    @property
    def rule(self) -> str:
        return self.name.removeprefix("health_") if self.name.startswith("health_") else ""

    @property
    def firmware(self) -> str:
        return next((v for v, part in FIRMWARE.items() if self.name == f"firmware_{part}"), "")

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
        if self.rule or self.firmware:
            return "rdma_finding" if self.rule else "rdma_device_info"
        scope = self.scope.replace("job", "by_job")
        return f"rdma_{scope}_{self.name}{'_total' * self.is_counter}"

    @property
    def labels(self) -> dict[str, str]:
        keys = {
            "device": {"device": self.key},
            "port": {"device": self.key, "port": "1"},
            "job": {"slurm_job": self.key},
        }.get(self.scope, {})
        if self.firmware:
            return keys | {"firmware": self.firmware, "slot": "17"}
        return keys | ({"rule": self.rule} if self.rule else {})


def job_of(node: int) -> str:
    return str(4709 + node // NODES_OF_A_JOB)


def sent(node: int) -> int:
    """Bytes a second. It receives twice as many, and its job shares a quarter of them."""
    return (node + 1) * 10**6


def _signs_of_trouble(node: int, health: int) -> Iterator[Series]:
    job = job_of(node)
    yield Series(node, "job", job, "health", health, earlier_level=PASSING_HEALTH.get(node))
    yield Series(node, "job", job, "idle_devices", IDLE_RAILS.get(node, 0))
    for name, worst in DISTRESS.items():
        yield Series(node, "job", job, f"device_{name}", 9000 if node == worst else node, True)


def series_of(node: int) -> Iterator[Series]:
    health = 2 if node in (SICK, DEAD) else 1 if node in WARNED else 3 if node in UNKNOWN else 0
    job = job_of(node)
    earlier = 2 if node == RECOVERED else None
    yield Series(
        node, "host", "", "health", 2 if node == LACKS_AN_ADAPTER else health, earlier_level=earlier
    )
    yield Series(node, "device", CABLED, "health", health, earlier_level=earlier)
    yield Series(node, "port", CABLED, "health", health, earlier_level=earlier)
    if health in (1, 2) or earlier:
        rule = "saturated" if health == 1 else "init"
        yield Series(node, "port", CABLED, f"health_{rule}", health, earlier_level=earlier)
    if node == LACKS_AN_ADAPTER:
        yield Series(node, "device", "mlx5_2", "health_missing", 2)
        yield Series(node, "host", "", "health_missing", 2)
    if node == WARNED[0]:
        yield Series(node, "port", CABLED, "health_flapping", 1)
    yield Series(
        node, "device", CABLED, f"firmware_{list(FIRMWARE.values())[node in OLD_FIRMWARE]}", 1
    )
    if job_of(node) in (TROUBLED_JOB, job_of(SAMPLE), job_of(DEAD)):
        yield from _signs_of_trouble(node, health)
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
            yield time, series.earlier_level if series.earlier_level and poll < -3 else series.level
        before = time


def _all_series(now: int, minutes_ahead: int = 0) -> Iterator[tuple[Series, Points]]:
    for node in range(NODES):
        for series in series_of(node):
            yield series, list(_points(series, now, minutes_ahead))
    # Each stood for ten minutes at noon.
    past: dict[Series, Points] = {}
    for node, rule, days, severity in sorted(HISTORY, key=lambda finding: -finding[2]):
        noon = (now // DAY - days) * DAY + DAY // 2
        points = past.setdefault(Series(node, "port", CABLED, f"health_{rule}", 0), [])
        points += [(noon + 60 * minute, severity * (minute < 10)) for minute in range(11)]
    yield from past.items()


def graphite_points(now: int) -> list[tuple[str, int, int]]:
    """Paths, values and times. write_graphite sends rates, and none where a total fell."""
    points = []
    for series, values in _all_series(now):
        path, before = f"n{series.node}.{series.identifier.replace('/', '.')}", None
        for time, value in values:
            if not series.is_counter:
                points.append((path, value, time))
            elif before is not None and value >= before:
                points.append((path, series.level, time))
            before = value
    return points


def influxdb_lines(now: int, suffix: str, nodes: range = range(NODES)) -> str:
    """They go on into the future, since queries reach up to InfluxDB's own clock."""
    lines = []
    for series, values in _all_series(now, 15):
        if series.node in nodes:
            key = f"{series.plugin}{suffix},host=n{series.node}"
            key += f",instance={series.instance}" * bool(series.key)
            key += f",type={series.type},type_instance={series.name}"
            lines += [f"{key} value={v} {t * 10**9}\n" for t, v in values]
    return "".join(lines)


def openmetrics(now: int) -> str:
    lines = []
    for series, values in _all_series(now):
        labels = series.labels | {"instance": f"n{series.node}", "job": "node"}
        key = series.family + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}"
        # A finding that has cleared has no series.
        lines += [f"{key} {v} {time}\n" for time, v in values if v or not series.rule]
        if series.node == SICK and series.name == "state" and series.key == CABLED:
            key = key.replace("rdma_port_state{", f'rdma_port_info{{port_guid="{SICK_GUID}",')
            lines += [f"{key} 1 {time}\n" for time, _ in values]
    return "".join(lines) + "# EOF\n"
