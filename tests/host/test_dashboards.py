"""The dashboards and the alert rules give the true figures of a fleet of 200, in real stores."""

import re
import struct
import time
from collections import Counter
from contextlib import suppress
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
# Debian's, for the only series that reach far back.
FINDINGS_SCHEMA = "[findings]\npattern = health_\nretentions = 60s:1d,5m:30d,1h:3y\n"


def stored_points(carbon, now):
    def count(file):
        try:
            return sum(value is not None for value in whisper.fetch(str(file), now - 1800)[1])
        except (whisper.CorruptWhisperFile, struct.error):  # still being created
            return 0

    return sum(map(count, carbon.storage.rglob("*.wsp")))


def has_history(file, now):
    """Whether the latest of the series' past findings, which is sent last, has been written."""
    node, rule = int(file.parts[-3][1:]), file.stem.removeprefix("gauge-health_")
    days = min(days for n, r, days, _ in fleet.HISTORY if (n, r) == (node, rule))
    midnight = (now // fleet.DAY - days) * fleet.DAY
    with suppress(FileNotFoundError, whisper.CorruptWhisperFile, struct.error):
        return 0 in whisper.fetch(str(file), midnight, midnight + fleet.DAY)[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("fleet"))
    # In the middle of one of carbon's steps, so that half the nodes have yet to poll in it.
    now = int(time.time() - 30) // 60 * 60 + 30
    try:
        carbon, points = Carbon(host, "60s:1h", FINDINGS_SCHEMA), fleet.graphite_points(now)
        carbon.send("".join(f"{path} {value} {stamp}\n" for path, value, stamp in points))
        influxdb = InfluxDB(host)
        influxdb.write(fleet.influxdb_lines(now, "_value"), "collectd")
        influxdb.write(fleet.influxdb_lines(now, "", range(SAMPLE, SAMPLE + 2)), "udp")
        prometheus = Prometheus(host, fleet.openmetrics(now))
        graphite = GraphiteWeb(host, carbon)
        steps = {(path, stamp // 60) for path, _, stamp in points if stamp > now - 1800}
        eventually(lambda: stored_points(carbon, now) == len(steps), "carbon to write", 300)
        past = {path for path, _, stamp in points if stamp < now - 1800}
        files = [carbon.storage / f"{path.replace('.', '/')}.wsp" for path in past]
        eventually(lambda: all(has_history(file, now) for file in files), "carbon's history")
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
    assert fleet.TROUBLED_JOB in dashboard.choices("job")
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


def without_places(rows):
    """Only Prometheus has a port's slot and GUID. Graphite needs a subject in every row."""
    return [(re.sub(rf" (17|host|{fleet.SICK_GUID})\b", "", texts), value) for texts, value in rows]


def test_the_findings_say_what_is_wrong_and_where_the_critical_first(dashboard):
    rows = without_places(dashboard.rows("Findings"))
    # Samples that were loaded from a file have no mark of their end, and last five minutes more.
    if dashboard.store == "prometheus":
        rows.remove((f"n{fleet.RECOVERED} mlx5_0-1 init", 2))
    lacking = f"n{fleet.LACKS_AN_ADAPTER}"
    critical = f"n{SICK} mlx5_0-1 init", f"{lacking} mlx5_2 missing", f"{lacking} missing"
    warnings = [f"n{node} mlx5_0-1 saturated" for node in fleet.WARNED]
    warnings.append(f"n{fleet.WARNED[0]} mlx5_0-1 flapping")
    assert sorted(rows[:3]) == sorted((texts, 2) for texts in critical)
    assert sorted(rows[3:]) == sorted((texts, 1) for texts in warnings)


def test_prometheus_names_the_slot_and_the_guid(site):
    assert (f"n{SICK} mlx5_0-1 init 17 {fleet.SICK_GUID}", 2) in site.prometheus.rows("Findings")
    assert site.prometheus.rows("Links to replace")[0][0] == "n70 mlx5_0-1 17"


def test_the_links_to_replace_are_those_that_fail_again_and_again(dashboard):
    *past, (flapping_now, points) = sorted(
        without_places(dashboard.rows("Links to replace")), key=lambda row: row[0] == "n10 mlx5_0-1"
    )
    assert past == [(f"n{node} mlx5_0-1", n) for node, n in [(70, 35), (71, 22), (72, 11), (73, 6)]]
    # Around midnight, that finding can have stood on two days: InfluxDB's clock goes on.
    is_midnight = (dashboard.now + 1200) % fleet.DAY < 2400
    assert flapping_now == "n10 mlx5_0-1" and points in ((5, 10) if is_midnight else (5,))


def test_the_firmware_versions_are_counted(dashboard):
    rows = [(version.replace("_", "."), n) for version, n in dashboard.rows("Firmware versions")]
    old = len(fleet.OLD_FIRMWARE)
    assert rows == [("28.39.1002", len(LIVING) - old), ("28.36.1010", old)]


def test_a_job_s_nodes_come_the_worst_first(dashboard):
    dashboard.variables["job"] = fleet.TROUBLED_JOB
    rows = dashboard.states("Its nodes, the worst first")
    assert sorted(rows[:2]) == [(f"n{SICK}", "critical"), ("n140", "critical")]
    milder = {"n133": "unknown", "n130": "warning", "n135": "idle rails", "n129": "idle rails"}
    assert rows[2:6] == list(milder.items())
    assert {state for _, state in rows[6:]} == {"fine"}
    assert sorted(node for node, _ in rows) == [f"n{node}" for node in range(128, 144)]


def test_a_job_s_node_that_said_nothing_in_the_period_is_not_called_fine(dashboard):
    dashboard.variables["job"] = fleet.job_of(fleet.DEAD)
    rows = dashboard.states("Its nodes, the worst first")
    assert sorted(rows) == [(f"n{node}", "fine") for node in range(192, fleet.DEAD)]


@pytest.mark.parametrize(
    "title, sign",
    [
        ("Pauses that its nodes sent", "tx_pause"),
        ("Congestion marks at its nodes", "ecn_marked"),
        ("Waits of its nodes", "xmit_wait"),
        ("Timeouts of its nodes", "timeouts"),
    ],
)
def test_a_job_s_node_in_distress_comes_first(dashboard, title, sign):
    dashboard.variables["job"] = fleet.TROUBLED_JOB
    worst = fleet.DISTRESS[sign]
    others = [(f"n{node}", node) for node in range(143, 127, -1) if node != worst]
    assert_rows(dashboard.rows(title), [(f"n{worst}", 9000), *others[:9]])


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
        if series.scope != "host"
        and not re.fullmatch("state|processes|idle_devices|(firmware|device)_.*", series.name)
        and (series.scope, series.name) != ("job", "health")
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
            ("RDMAPortCritical", f"n{SICK} mlx5_0-1 init"),
            (
                "RDMAPortCritical",
                f"n{fleet.RECOVERED} mlx5_0-1 init",
            ),  # as in the table of findings
            *(("RDMAPortWarning", f"n{node} mlx5_0-1 saturated") for node in fleet.WARNED),
            ("RDMAPortWarning", f"n{fleet.WARNED[0]} mlx5_0-1 flapping"),
            ("RDMAAdapterCritical", f"n{fleet.LACKS_AN_ADAPTER} mlx5_2 missing"),
            ("RDMANodeCritical", f"n{fleet.LACKS_AN_ADAPTER} missing"),
            *(("RDMANodeUnknown", f"n{node}") for node in fleet.UNKNOWN),
            ("RDMARetriesExceeded", f"{HOST} mlx5_0-1"),
        ]
    )


def test_an_alert_has_words_for_every_rule():
    rules = set(re.findall(r"^RULE\((\w+)", (CHECKOUT / "src/tables/rules.def").read_text(), re.M))
    assert len(rules) > 10 and rules == set(re.findall(r'eq \$rule "(\w+)"', RULES.read_text()))


def test_the_alert_rules_fire_and_end(host):
    host.run(["promtool", "check", "rules", RULES])
    host.run(["promtool", "test", "rules", CHECKOUT / "tests/host/rdma.rules.test.yml"])
