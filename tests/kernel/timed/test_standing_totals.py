"""Totals that stand between their reads, as real carbon, InfluxDB and Prometheus get them."""

import re
import time

import pytest

from support.machine import eventually
from support.product import RDMASTAT, Collectd
from support.receivers import Carbon, InfluxDB, Prometheus
from support.scenario import Scenario
from support.standin import InfiniBand

pytestmark = pytest.mark.kernel("6.12")

INTERVAL, POLLS = 10, 20
# Discards come at 65 s, just after a slow poll, and are read at 120 s. The waits never stop.
SCRIPT = "sleep 65; echo a0:1 add port_xmit_discards 90 > /proc/standin; sleep 130"
DISCARDS = [0] * 11 + [90] + [0] * 7
WAITS = pytest.approx([10**6] * (POLLS - 1), rel=0.01)
NAMES = "port_xmit_discards", "port_xmit_wait", "temperature_celsius"
# collectd tells of each series that stays away for two of its intervals.
WATCH_FOR_MISSING = """
LoadPlugin threshold
<Plugin threshold>
  <Type "derive">
    Instance "port_xmit_discards"
  </Type>
  <Type "gauge">
    Instance "temperature_celsius"
  </Type>
</Plugin>
"""


@pytest.fixture
def scenario(guest, standins):
    standins.add(InfiniBand("a0"))
    standins.do("a0 sensors", "a0:1 rate port_xmit_wait 1000000", "a0:1 rate port_rcv_packets 100")
    return Scenario(guest, SCRIPT)


def output(scenario, format):
    return scenario.start([RDMASTAT, "-f", format, "-g", "none", INTERVAL]).wait().stdout


def recent_start():
    """The guest's clock has leapt, and a store takes only the recent past."""
    return int(time.time()) // INTERVAL * INTERVAL - (POLLS + 1) * INTERVAL


def test_carbon(host, scenario):
    lines = [line.split() for line in output(scenario, "graphite").splitlines()]
    shift = recent_start() - int(lines[0][2])

    def stored():
        found = [v for name in NAMES for path, v in carbon.series().items() if path.endswith(name)]
        return found if [len(values) for values in found] == [POLLS - 1] * 3 else None

    with Carbon(host, "1s:20m") as carbon:
        kept = [line for line in lines if line[0].endswith(NAMES) and "module" not in line[0]]
        carbon.send("".join(f"{path} {value} {int(at) + shift}\n" for path, value, at in kept))
        discards, waits, _ = eventually(stored, "a point for each poll")

    assert [rate * INTERVAL for rate in discards] == pytest.approx(DISCARDS, rel=0.01)
    assert waits == WAITS


def test_influxdb(host, scenario):
    with InfluxDB(host) as influx:
        influx.write(output(scenario, "influx"))

        def column(expression, measurement="rdma_port"):
            rows = influx.query("native", f"SELECT {expression} AS x FROM {measurement}")
            return [row["x"] for row in rows]

        assert column("difference(port_xmit_discards)") == DISCARDS
        assert column("derivative(port_xmit_wait, 1s)") == WAITS
        assert len(column("temperature_celsius", "rdma_device")) == POLLS


def test_prometheus(host, scenario):
    text, start = output(scenario, "prometheus"), recent_start()
    samples = [
        f"{line} {start + poll * INTERVAL}\n"
        for name in NAMES
        for poll, line in enumerate(re.findall(rf"^rdma_(?:port|device)_{name}.*", text, re.M))
    ]

    with Prometheus(host, "".join(samples) + "# EOF\n") as prometheus:

        def values(query):
            end = start + (POLLS - 1) * INTERVAL
            ((_, found),) = prometheus.query(query, start + INTERVAL, end, f"{INTERVAL}s")
            return found

        assert values("idelta(rdma_port_port_xmit_discards_total[15s])") == DISCARDS
        assert values("irate(rdma_port_port_xmit_wait_total[15s])") == WAITS
        assert values("count_over_time(rdma_device_temperature_celsius[15s])") == [2] * (POLLS - 1)


def test_collectd_misses_no_series(scenario):
    collectd = Collectd(scenario, 'GroupBy "none"', interval=INTERVAL, extra=WATCH_FOR_MISSING)

    polls, _ = scenario.play(collectd)

    totals = [poll["rdma-a0-1/derive-port_xmit_discards"] for poll in polls]
    assert len(totals) >= POLLS - 1
    assert [after - before for before, after in zip(totals, totals[1:])] == DISCARDS[
        : len(totals) - 1
    ]
    assert not re.search("has not been updated|too old", collectd.process.stderr.text)
