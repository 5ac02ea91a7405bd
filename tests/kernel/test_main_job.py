"""Real traffic and its owners, through both front ends, as root and without privilege."""

import re

import pytest

from support.either import both_sources
from support.machine import eventually
from support.owners import Verbs
from support.perftest import kernel_statistics, send_messages
from support.product import COLLECTD, HOSTNAME, Collectd, collectd_config, rdmastat, report
from support.standin import Adapter

as_anyone = pytest.mark.parametrize("user", ["root", "nobody"])


@pytest.fixture(scope="module")
def counted(booted_guest):
    """What rxe0 should report after some traffic: iproute2's counters and the common names."""
    before = kernel_statistics(booted_guest)
    send_messages(booted_guest, 100, qps=4)
    after = kernel_statistics(booted_guest)
    assert after["rdma_sends"] - before["rdma_sends"] == 400
    assert after["sent_pkts"] - before["sent_pkts"] >= 1600
    return after | {"tx_pkts": after["sent_pkts"], "rx_pkts": after["rcvd_pkts"]}


@pytest.fixture(scope="module")
def owners(booted_guest):
    """The process `trainer` of nobody with 5 queue pairs, and root's `server` with 2."""
    nice = ["nice", "-n", "7"]
    trainer = Verbs(booted_guest, "open rxe0", "qp 5 init rc 4", user="nobody", under=nice)
    trainer.rename(b"trainer")
    trainer.do("thread", "park")
    server = Verbs(booted_guest, "open rxe0", "qp 2 init rc 4")
    server.rename(b"server")
    yield trainer, server
    trainer.exit()
    server.exit()


@as_anyone
@both_sources
def test_the_poller_counts_what_iproute2_counts(guest, counted, user, source):
    port = report(guest, "--source", source, user=user).port("rxe0")
    assert port["counters"].items() >= counted.items()
    assert (port["state"], port["link_layer"], port["netdev"]) == ("ACTIVE", "Ethernet", "v0")
    assert "tx_bytes" not in port["counters"]


@as_anyone
def test_the_poller_names_the_owners(guest, owners, user):
    trainer, server = owners
    result = report(guest, user=user)
    status = guest.run(["cat", f"/proc/{trainer.pid}/status"]).stdout
    kib = {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}

    first, second = result["processes"][:2]
    facts = {"name": "trainer", "uid": 65534, "user": "nobody", "state": "S", "nice": 7}
    assert first.items() >= {"pid": trainer.pid, "cmdline": "verbs", **facts}.items()
    assert (first["gauges"]["qp"], first["gauges"]["threads"]) == (5, 2)
    assert first["gauges"]["virtual_bytes"] == kib["VmSize"] * 1024
    assert first["gauges"]["resident_bytes"] == pytest.approx(kib["VmRSS"] * 1024, rel=0.2)
    assert [(on["device"], on["gauges"]["qp"]) for on in first["devices"]] == [("rxe0", 5)]
    assert (second["pid"], second["user"], second["gauges"]["qp"]) == (server.pid, "root", 2)


@as_anyone
def test_loading_the_plugin_is_enough(guest, counted, owners, user):
    with Collectd(guest, None, user=user) as collectd:
        values = collectd.until(
            lambda v: v["rdma_by_name-trainer/gauge-qp"] and v.under("rdma-rxe0-1")
        )
        assert collectd.stop().status == 0
    assert values.under("rdma-rxe0-1").items() >= counted.items()
    assert values["rdma_port-rxe0-1/gauge-state"] == 4
    assert values["rdma_by_name-trainer/gauge-qp"] == 5
    assert values["rdma_by_name_device-server-rxe0/gauge-qp"] == 2
    assert [line for line in collectd.log if line.startswith("[error]")] == []


def test_plugin_and_poller_agree(guest, standins, counted, owners):
    standins.add(Adapter("a0", hw={"active_qps": 3}, pma={"port_xmit_data": 9}, device_hw={"x": 1}))
    with Collectd(guest) as collectd:
        from_plugin = collectd.next()
    lines = rdmastat(guest, "-f", "putval", "--deadline", 30, "--hostname", HOSTNAME).stdout
    from_poller = dict(re.findall(rf'^PUTVAL "{HOSTNAME}/(.*)" .*:(.*)$', lines, re.M))

    assert from_poller.keys() == from_plugin.keys()
    assert from_plugin["rdma-a0-1/derive-tx_bytes"] == 36
    for name in from_poller:
        if not name.endswith("_seconds"):
            assert float(from_poller[name]) == pytest.approx(from_plugin[name], abs=1e-3), name


def test_the_plugin_works_after_collectd_has_forked(guest, counted, owners):
    folder = guest.folder()
    writer = f'LoadPlugin csv\n<Plugin csv>\nDataDir "{folder}"\n</Plugin>'
    guest.run([COLLECTD, "-C", collectd_config(folder, writer, 0.5, log=f"{folder}/log")])

    def last_value(pattern):
        text = "".join(path.read_text() for path in (folder / HOSTNAME).glob(pattern))
        return re.findall(r"^[\d.]+,(.*)\n", text, re.M)[-1:]

    try:
        packets = eventually(lambda: last_value("rdma-rxe0-1/derive-tx_pkts-*"), "a counter")
        qps = eventually(lambda: last_value("rdma_by_name-trainer/gauge-qp-*"), "an owner")
    finally:
        pid = int((folder / "pid").read_text())
        guest.run(f"kill {pid}")
        eventually(lambda: guest.run(f"kill -0 {pid}", check=False).status, "collectd to stop")
    assert (int(packets[0]), float(qps[0])) == (counted["tx_pkts"], 5)


def test_the_table_shows_ports_above_processes(guest, standins, owners):
    standins.add(Adapter("a0", pma={}))
    standins.do("a0:1 rate port_xmit_data 1000000000", "a0:1 rate port_rcv_errors 100")
    table = rdmastat(guest, "--deadline", 30, 0.5, 1).stdout
    rows = table.splitlines()

    def row(word):
        return next(i for i, line in enumerate(rows) if word in line)

    assert max(map(len, rows)) <= 100
    assert "\x1b" not in table
    assert row("a0") < row("rxe0") < row("trainer") < row("server")
    assert "ACTIVE" in rows[row("a0")].upper() and "100" in rows[row("a0")]
    assert "rx_errors +" in table and "port_rcv_errors" not in table and "symbol_error" not in table
    assert "-" in rows[row("rxe0")].split()
    assert {str(owners[0].pid), "nobody", "5"} <= set(rows[row("trainer")].split())
