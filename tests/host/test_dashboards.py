"""The dashboards and the alert rules give the true figures of a fleet of 200, in real stores."""

import re
import struct
import time
from collections import Counter
from types import SimpleNamespace

import pytest
import whisper

from support import fleet
from support.dashboards import GraphiteDashboard, InfluxDBDashboard, PrometheusDashboard, subject
from support.fleet import LIVING, SAMPLE, SICK
from support.machine import Host, eventually
from support.product import CHECKOUT
from support.receivers import Carbon, GraphiteWeb, InfluxDB, Prometheus
from support.shipped import CONTRIB

RULES = CONTRIB / "prometheus/rdma.rules.yml"
HOST = f"n{SAMPLE}"


def stored_points(carbon, now):
    def count(file):
        try:
            return sum(value is not None for value in whisper.fetch(str(file), now - 1800)[1])
        except (whisper.CorruptWhisperFile, struct.error):  # still being created
            return 0

    return sum(map(count, carbon.storage.rglob("*.wsp")))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("fleet"))
    # In the middle of one of carbon's steps, so that half the nodes have yet to poll in it.
    now = int(time.time() - 30) // 60 * 60 + 30
    try:
        carbon, points = Carbon(host, "60s:1h"), fleet.graphite_points(now)
        carbon.send("".join(f"{path} {value} {stamp}\n" for path, value, stamp in points))
        influxdb = InfluxDB(host)
        influxdb.write(fleet.influxdb_lines(now, "_value"), "collectd")
        influxdb.write(fleet.influxdb_lines(now, "", range(SAMPLE, SAMPLE + 2)), "udp")
        prometheus = Prometheus(host, fleet.openmetrics(now))
        graphite = GraphiteWeb(host, carbon)
        steps = {(path, stamp // 60) for path, _, stamp in points}
        eventually(lambda: stored_points(carbon, now) == len(steps), "carbon to write", 300)
        yield SimpleNamespace(
            graphite=GraphiteDashboard(graphite, now, HOST),
            influxdb=InfluxDBDashboard(influxdb, "collectd", now, HOST),
            influxdb_udp=InfluxDBDashboard(influxdb, "udp", now, HOST),
            prometheus=PrometheusDashboard(prometheus, now, HOST),
        )
    finally:
        host.kill_processes()


@pytest.fixture(params=["graphite", "influxdb", "prometheus"])
def dashboard(site, request):
    return getattr(site, request.param)


def test_the_files_are_what_the_description_gives(host):
    folder = host.folder()
    host.run(["/usr/bin/python3", "-B", CONTRIB / "grafana/source/generate", folder])
    made, shipped = (
        {path.name: path.read_text() for path in each.glob("*.json")}
        for each in (folder, CONTRIB / "grafana")
    )
    assert len(made) == 3 and made == shipped, "run contrib/grafana/source/generate"


def test_the_choices_are_what_the_nodes_send(dashboard):
    assert dashboard.choices("group") == ["job"]
    assert set(dashboard.choices("host")) == {f"n{node}" for node in range(fleet.NODES)}


def test_total_traffic_has_every_node_up_to_the_last_step(dashboard):
    bits = 8 * sum(map(fleet.sent, LIVING))
    lines = dashboard.lines("Total traffic")

    assert lines.keys() == {"tx_bytes", "rx_bytes"}
    for name, total in ("tx_bytes", bits), ("rx_bytes", 2 * bits):
        # The first step has no poll before it. The rebooted node, a 20,000th, may lack one.
        later = lines[name][1:]
        assert len(later) >= 3 and later == pytest.approx([total] * len(later), rel=6e-5)


def test_nodes_by_health(dashboard):
    counts = {name: values[-1] for name, values in dashboard.lines("Nodes by health").items()}
    others = {"warning": len(fleet.WARNED), "critical": 2, "unknown": len(fleet.UNKNOWN)}
    assert counts == others | {"fine": len(LIVING) - sum(others.values())}


def test_the_sick_port_comes_first_and_no_uncabled_one_at_all(dashboard):
    first, *others = dashboard.rows("Worst ports")
    assert first == (f"n{SICK} mlx5_0-1", 2)
    assert len(others) == 9 and set(others) < {(f"n{n} mlx5_0-1", 1) for n in fleet.WARNED}


def test_the_worst_nodes_include_one_whose_adapter_has_gone(dashboard):
    rows = dashboard.rows("Worst nodes")
    assert set(rows[:2]) == {(f"n{SICK}", 2), (f"n{fleet.LACKS_AN_ADAPTER}", 2)}
    assert len(rows) == 10 and set(rows[2:]) < {(f"n{node}", 1) for node in fleet.WARNED}
    rows = dashboard.rows("Nodes without a verdict")
    assert len(rows) == 10 and set(rows) < {(f"n{node}", 3) for node in fleet.UNKNOWN}


def assert_rows(rows, expected):
    assert [name for name, _ in rows] == [name for name, _ in expected]
    assert dict(rows) == pytest.approx(dict(expected))


def test_victims_and_sources_of_congestion(dashboard):
    assert_rows(dashboard.rows("Ports with the most timeouts"), [(f"{HOST} mlx5_0-1", 3)])
    pausing = [(f"n{node} mlx5_0-1", node) for node in (SAMPLE + 1, SAMPLE)]
    assert_rows(dashboard.rows("Ports that pause their switch"), pausing)


@pytest.mark.parametrize("title, share", [("Sent, exclusive", 0.75), ("Sent, shared", 0.25)])
def test_the_top_jobs_add_up_over_their_nodes(dashboard, title, share):
    bits = Counter()
    for node in LIVING:
        bits[fleet.job_of(node)] += 8 * share * fleet.sent(node)
    assert_rows(dashboard.rows(title), bits.most_common(10))


def test_sixteen_nodes_with_100_qps_each_have_1600(dashboard):
    assert [qps for _, qps in dashboard.rows("Queue pairs")] == [1600] * 10


def host_lines(dashboard):
    """The legend and the last value of each line in the last row of panels."""
    panels = dashboard.document["panels"]
    first = max(number for number, panel in enumerate(panels) if panel["type"] == "row") + 1
    found = {}
    for panel in panels[first:]:
        lines = dashboard.lines(panel["title"])
        assert len({legend.split()[1] for legend in lines}) == len(panel["targets"]), panel["title"]
        found |= {legend: values[-1] for legend, values in lines.items()}
    return found


@pytest.mark.parametrize("store", ["graphite", "influxdb", "influxdb_udp", "prometheus"])
def test_the_hosts_panels_show_that_host_alone(site, store):
    expected = {
        f"{series.instance} {series.name}": series.level * (8 if "_bytes" in series.name else 1)
        for series in fleet.series_of(SAMPLE)
        if series.scope != "host" and series.name not in ("state", "processes")
    }
    assert host_lines(getattr(site, store)) == pytest.approx(expected)


def test_each_fault_of_the_fleet_matches_one_alert_rule(site):
    server, now = site.prometheus.server, site.prometheus.now
    rules = re.findall(r"alert: (\w+)\n +expr: >?(.*?)\n +(?:for|labels):", RULES.read_text(), re.S)

    found = [
        (name, subject(labels)) for name, query in rules for labels, _ in server.query(query, now)
    ]

    assert sorted(found) == sorted(
        [
            ("RDMAPortCritical", f"n{SICK} mlx5_0-1"),
            *(("RDMAPortWarning", f"n{node} mlx5_0-1") for node in fleet.WARNED),
            ("RDMANodeCritical", f"n{fleet.LACKS_AN_ADAPTER}"),
            *(("RDMANodeUnknown", f"n{node}") for node in fleet.UNKNOWN),
            ("RDMARetriesExceeded", f"{HOST} mlx5_0-1"),
        ]
    )


def test_the_alert_rules_fire_and_end(host):
    host.run(["promtool", "check", "rules", RULES])
    host.run(["promtool", "test", "rules", CHECKOUT / "tests/host/rdma.rules.test.yml"])
