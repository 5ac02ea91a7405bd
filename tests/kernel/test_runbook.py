"""The runbook and the dashboards find the trouble that a guest is given, with node.conf's keys."""

import re
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from support import fleet, formats
from support.dashboards import GraphiteDashboard, InfluxDBDashboard, PrometheusDashboard
from support.guest import HOST_LOOPBACK
from support.machine import Host, eventually
from support.owners import HookedDevice, Verbs, in_job
from support.product import HOSTNAME, PATIENT, RDMASTAT, Collectd
from support.queries import runbook, session
from support.receivers import Carbon, GraphiteWeb, InfluxDB, Prometheus
from support.receivers import write_graphite, write_network
from support.shipped import sample_config
from support.standin import Adapter, StandIns

pytestmark = pytest.mark.kernel("6.1")

MEMLOCK = 4 << 20
# mlx5's, and two common names that it lacks.
ERRORS = """
    retransmits rx_drops local_ack_timeout_err req_transport_retries_exceeded out_of_sequence
    rnr_nak_retry_err np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled req_cqe_error
""".split()
STANDARD = """
    port_xmit_data port_rcv_data port_xmit_wait port_xmit_discards symbol_error port_rcv_errors
    link_downed link_error_recovery
""".split()
# These stand-ins have no sensor, and the job's Soft-RoCE device counts neither pauses nor waits.
NOT_IN_THE_GUEST = "temperature_celsius device_tx_pause device_xmit_wait".split()
OF_ETHERNET = "tx_pause rx_pause fec_uncorrected raw_ber".split()


def troubled_ports(standins):
    pauses = {"rx_pause_ctrl_phy": 0, "tx_pause_ctrl_phy": 0, "rx_prio3_pause": 0}
    pauses |= {"tx_prio3_pause": 0, "tx_pause_storm_error_events": 0}
    pauses |= {"rx_corrected_bits_phy": 0, "rx_pcs_symbol_err_phy": 0}
    errors = dict.fromkeys(ERRORS, 0)
    standins.add(
        Adapter("mlx5_0", hw=errors, pma={"VL15_dropped": 65535}),
        Adapter("mlx5_1", hw=errors, pma={}, ethtool=pauses),
    )
    standins.do("mlx5_0 firmware 28.39.1002", "mlx5_1 firmware 28.39.1002")
    standins.do(*(f"mlx5_{n}:1 rate {name} 2" for n in (0, 1) for name in ERRORS + STANDARD))
    return pauses


def troubled_job(guest, device):
    device.bind_sets_by_pid()
    under = ["prlimit", f"--memlock={MEMLOCK}", *in_job(guest, 4711, "nobody")]
    commands = f"open {device.name}", f"mr {MEMLOCK * 7 // 8}", "qp 2 rts", "qp 1 err"
    return Verbs(guest, *commands, under=under)


def with_instance(sample):
    """Adds the label that Prometheus gives to what it scrapes."""
    name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", sample).groups()
    return f'{name}{{instance="{HOSTNAME}"{"," * bool(labels)}{labels or ""}}} {value}'


class Scrapes:
    """What rdmastat publishes for Prometheus, with the times at which it was fetched."""

    def __init__(self, guest):
        self._file = guest.folder() / "rdma.prom"
        selection = "--preset", "lean", "-g", "job", "-x", "rxe0", "--qp-interval", 1
        options = "-f", "prometheus", "-o", self._file, "--peak-interval", 0.2, *PATIENT
        guest.start([RDMASTAT, *selection, *options, "--slow-interval", 1, 1])
        self.texts = {}

    def fetch(self):
        eventually(self._file.exists, "rdmastat's first report")
        self.texts[round(time.time(), 3)] = self._file.read_text()

    def openmetrics(self):
        samples = (
            f"{with_instance(line)} {when}\n"
            for when, text in self.texts.items()
            for line in text.splitlines()
            if not line.startswith("#")
        )
        return "".join(samples) + "# EOF\n"


@pytest.fixture(scope="module")
def site(booted_guest, tmp_path_factory):
    """The stores, after a few seconds in which every kind of error counted up."""
    guest, host = booted_guest, Host(tmp_path_factory.mktemp("site"))
    earlier = list(guest.processes)
    standins, device = StandIns(guest), HookedDevice(guest, 99)
    try:
        carbon, influxdb = Carbon(host), InfluxDB(host)
        pauses = troubled_ports(standins)
        job = troubled_job(guest, device)
        extra = write_graphite(carbon.port, HOST_LOOPBACK)
        extra += write_network(influxdb.collectd_port, HOST_LOOPBACK)
        keys = re.search("<Plugin rdma>(.*?)</Plugin>", sample_config("node.conf"), re.S)[1]
        keys += 'PeakInterval 0.2\nQPInterval 1\nSlowInterval 1\nExcludeDevice "rxe0"'
        collectd, scrapes = Collectd(guest, keys, interval=1, extra=extra), Scrapes(guest)
        collectd.until(lambda values: values["rdma_by_job-4711/gauge-qp"])
        for step in range(1, 4):
            scrapes.fetch()
            standins.do(*(f"mlx5_1:1 ethtool {name} {100 * step}" for name in pauses))
            device.count(job.pid, sent_bytes=10**6, rcvd_bytes=10**6, retry_exceeded_err=1)
            collectd.next()
        collectd.fresh()
        collectd.next()
        scrapes.fetch()
        Verbs(guest, f"open {device.name}", "qp 1 rts")
        for _ in range(3):
            device.count(sent_bytes=10**6)
            collectd.next()
        collectd.fresh()
        collectd.stop()
        scrapes.fetch()
        yield SimpleNamespace(
            graphite=GraphiteWeb(host, carbon),
            influxdb=influxdb,
            sent=collectd.history,
            prometheus=Prometheus(host, scrapes.openmetrics()),
            published=set().union(*map(formats.parse_prometheus, scrapes.texts.values())),
            end=int(max(scrapes.texts)) + 1,
        )
    finally:
        host.kill_processes()
        guest.kill_processes(keep=earlier)
        standins.remove_all()
        device.remove()


def require_data(query, alternatives, run):
    """Also for each name in a list of alternatives, where a wrong one would go unnoticed."""
    match = re.search(alternatives, query)
    names = re.split("[,|]", match[1]) if match else []
    for variant in [query, *(query.replace(match[0], name) for name in names)]:
        eventually(lambda: any(n > 0 for n in run(variant)), f"data from {variant}", timeout=30)


def require_graphite_data(site, query):
    require_data(query, r"\{(.*?)\}", lambda q: map(max, site.graphite.query(q).values()))


def require_influxdb_data(site, query):
    def numbers(variant):
        for row in site.influxdb.query("collectd", variant):
            yield from (v for k, v in row.items() if k != "time" and not isinstance(v, str))

    require_data(query, r"\^\((\w+\|[\w|]+)\)", numbers)


def test_the_made_up_fleet_of_the_dashboards_tests_has_the_products_names(site):
    sent = set().union(*site.sent)
    for series in fleet.series_of(fleet.SAMPLE):
        if series.name in NOT_IN_THE_GUEST or series.firmware:
            continue
        series = replace(series, key="mlx5_1") if series.name in OF_ETHERNET else series
        assert series.identifier in sent
        assert formats.series(series.family, **series.labels) in site.published


@pytest.fixture(params=["graphite", "influxdb", "prometheus"])
def dashboard(site, request):
    if request.param == "graphite":
        return GraphiteDashboard(site.graphite, site.end, HOSTNAME)
    if request.param == "influxdb":
        return InfluxDBDashboard(site.influxdb, "collectd", site.end, HOSTNAME)
    return PrometheusDashboard(site.prometheus, site.end, HOSTNAME)


def test_the_dashboards_name_the_finding_the_link_and_the_firmware(dashboard):
    def shown(title):
        return {
            " ".join(texts.split()[:3]).replace(".", "_"): n for texts, n in dashboard.rows(title)
        }

    assert shown("Findings")[f"{HOSTNAME} mlx5_0-1 flapping"] == 2
    assert next(iter(shown("Links to replace"))) == f"{HOSTNAME} mlx5_0-1"
    assert shown("Firmware versions")["28_39_1002"] == 2


def test_the_dashboards_have_the_job_s_node(dashboard):
    assert "4711" in dashboard.choices("job")
    dashboard.variables["job"] = "4711"
    assert [node for node, _ in dashboard.states("Its nodes, the worst first")] == [HOSTNAME]


@pytest.mark.parametrize("query", runbook("graphite"))
def test_graphite(site, query):
    require_graphite_data(site, query)


@pytest.mark.parametrize("query", runbook("sql"))
def test_influxdb(site, query):
    require_influxdb_data(site, query)


@pytest.mark.parametrize("query", runbook("promql"))
def test_prometheus(site, query):
    found = site.prometheus.query(query, site.end - 10, site.end, "1s")
    assert any(max(values) > 0 for _, values in found)


@pytest.mark.parametrize("command", runbook("sh"))
def test_a_command_on_the_node(site, guest, command):
    assert "4711" in guest.run(command.replace("rdmastat", str(RDMASTAT), 1)).stdout


def test_from_a_mac_to_the_switch_port(guest):
    """A bridge stands for the switch, and learns the MAC from the node's first packet."""
    command, shown = session("Which cable")[-1]
    script = f"""
        ip link add bridge type bridge
        ip link add swp17 master bridge type veth peer name node address {shown.split()[0]}
        for link in bridge swp17 node; do ip link set dev $link up; done
        busybox arping -D -c 1 -w 1 -I node 192.0.2.9 >/dev/null
        until {command}; do sleep 0.1; done
    """
    guest.run(["modprobe", "bridge"])
    assert guest.run(["unshare", "--net", "sh", "-c", script]).stdout.split() == shown.split()
