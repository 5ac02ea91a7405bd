"""The runbook's queries for InfluxDB give the true figures, on totals whose rates are known."""

import time

import pytest

from support.machine import Host
from support.manual import blocks
from support.queries import runbook
from support.receivers import InfluxDB

HOSTS, QUIET_HOST = ("n1", "n2"), "n3"
PER_SECOND, POLL_SECONDS, POLLS = 100, 10, 30
COUNTERS = {
    "rdma_value": ["retries_exceeded", "link_downs", "timeouts", "tx_pause", "symbol_error"],
    "rdma_traffic_by_job_value": ["exclusive_tx_bytes"],
}


@pytest.fixture(scope="module")
def influxdb(tmp_path_factory):
    """Counters rise steadily, but restart halfway, as after a reboot. The quiet host's stand."""
    start = int(time.time()) - POLLS * POLL_SECONDS
    totals = [10**9 * (n < POLLS / 2) + n * POLL_SECONDS * PER_SECOND for n in range(POLLS)]
    with InfluxDB(Host(tmp_path_factory.mktemp("influxdb"))) as server:
        server.write(
            "".join(
                f"{measurement},host={host},instance=a,type=derive,type_instance={name}"
                f" value={total if host in HOSTS else 7}"
                f" {(start + n * POLL_SECONDS) * 10**9}\n"
                for measurement, names in COUNTERS.items()
                for name in names
                for host in (*HOSTS, QUIET_HOST)
                for n, total in enumerate(totals)
            )
        )
        yield server


def figures(influxdb, query):
    rows = influxdb.query("native", query)
    return {v for row in rows for k, v in row.items() if k != "time" and not isinstance(v, str)}


def hosts_added_up(query):
    return len(HOSTS) if "by_" in query else 1


@pytest.mark.parametrize("query", runbook("sql", containing="sum("))
def test_a_query_neither_counts_a_restart_nor_lists_a_quiet_port(influxdb, query):
    rise = (POLLS - 2) * POLL_SECONDS * PER_SECOND
    assert figures(influxdb, query) == {rise * hosts_added_up(query)}


def test_the_manual_quotes_a_tag_that_is_a_keyword(influxdb):
    influxdb.write("rdma_by_user,host=n1,user=alice qp=3\n")
    (query,) = blocks("docs/deployment.md", "sql")
    assert [(row["user"], row["last"]) for row in influxdb.query("native", query)] == [("alice", 3)]
