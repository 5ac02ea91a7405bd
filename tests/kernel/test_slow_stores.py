"""Slow counters through real collectd into real carbon and InfluxDB."""

from statistics import median

import pytest

from support.machine import eventually
from support.product import Collectd
from support.receivers import Carbon, InfluxDB, write_graphite, write_network
from support.standin import InfiniBand

pytestmark = pytest.mark.kernel("6.12")

HOST_ADDRESS = "10.0.2.2"
# collectd tells of each series that stays away for two of its intervals.
WATCH_FOR_MISSING = """
LoadPlugin threshold
<Plugin threshold>
  <Type "derive">
    Instance "port_xmit_wait"
  </Type>
  <Type "gauge">
    Instance "temperature_celsius"
  </Type>
</Plugin>
"""
RATES = """SELECT non_negative_derivative(value, 1s) AS rate FROM rdma_value
           WHERE type_instance = 'port_xmit_wait'"""


def test_stores_get_true_rates_and_collectd_misses_nothing(guest, host, standins):
    standins.add(InfiniBand("a0"))
    standins.do("a0 sensors", "a0:1 rate port_xmit_wait 1000000")
    keys = 'Device "a0"\nGroupBy "none"\nMetric "port_xmit_wait" "temp*" "state"\nSlowInterval 2'

    with Carbon(host) as carbon, InfluxDB(host) as influx:

        def in_carbon():
            paths = [values for path, values in carbon.series().items() if "xmit_wait" in path]
            return paths[0] if paths and len(paths[0]) >= 3 else None

        def in_influx():
            rates = [row["rate"] for row in influx.query("collectd", RATES)]
            return rates if len(rates) >= 3 else None

        graphite = write_graphite(carbon.port, HOST_ADDRESS)
        extra = graphite + write_network(influx.collectd_port, HOST_ADDRESS) + WATCH_FOR_MISSING
        with Collectd(guest, keys, interval=0.2, extra=extra) as collectd:
            found = [eventually(rates, "three rates") for rates in (in_carbon, in_influx)]

    assert [median(rates) for rates in found] == pytest.approx([10**6] * 2, rel=0.1)
    assert "has not been updated" not in collectd.process.stderr.text
