"""Devices come, go, are renamed and come back, under a running front end."""

import signal

from support.either import both_sources
from support.product import Collectd, Poller
from support.standin import Adapter


def adapter(name, total):
    return Adapter(name, hw={"tx_bytes": total}, pma={"port_rcv_data": total})


def totals(result):
    return {port["device"]: port["counters"].get("tx_bytes") for port in result["ports"]}


def assert_no_traffic(poller):
    """The counters of these tests never move, so any rate but 0 is a spike."""
    ports = [port for result in poller.history for port in result["ports"]]
    assert {rate for port in ports for rate in port.get("rates", {}).values()} == {0}


@both_sources
def test_the_poller_follows(guest, standins, source):
    standins.add(adapter("a0", 10))
    with Poller(guest, "--source", source, "-x", "rxe0") as poller:
        assert totals(poller.next()) == {"a0": 10}
        standins.add(adapter("a1", 10**15))
        assert totals(poller.fresh()) == {"a0": 10, "a1": 10**15}
        guest.run("rdma dev set a0 name 'a.b;c d'")
        assert totals(poller.fresh()) == {"a.b;c d": 10, "a1": 10**15}
        standins.do("a1 remove")
        result = poller.fresh()
        assert totals(result) == {"a.b;c d": 10}
        assert [device["device"] for device in result["devices"]] == ["a.b;c d"]
        assert_no_traffic(poller)


@both_sources
def test_a_name_that_passes_to_another_device_between_polls_gives_no_spike(guest, standins, source):
    standins.add(adapter("a0", 10), adapter("a1", 20), adapter("a2", 10**12))
    with Poller(guest, "--source", source, "-x", "rxe0") as poller:
        poller.fresh()
        poller.process.signal(signal.SIGSTOP)
        standins.do("a0 remove")
        standins.add(Adapter("a0", hw={"other": 1, "sent_bytes": 10**15}))
        guest.run("rdma dev set a1 name x && rdma dev set a2 name a1 && rdma dev set x name a2")
        poller.process.signal(signal.SIGCONT)
        assert totals(poller.fresh()) == {"a0": 10**15, "a1": 10**12, "a2": 20}
        assert poller.next().port("a0")["rates"] == {"other": 0, "sent_bytes": 0, "tx_bytes": 0}
        assert_no_traffic(poller)


def test_the_plugin_leaves_no_stale_series(guest, standins):
    def series_of(values, device):
        return {name.replace(f"-{device}", "-DEV") for name in values if f"-{device}" in name}

    with Collectd(guest, 'ExcludeDevice "rxe0"\nExcludeDevice "hidden"') as collectd:
        collectd.next()
        standins.add(adapter("before", 10))
        collectd.fresh()
        series = series_of(collectd.next(), "before")
        assert "rdma-DEV-1/derive-tx_bytes" in series

        guest.run("rdma dev set before name after")
        collectd.fresh()
        values = collectd.next()
        assert (series_of(values, "before"), series_of(values, "after")) == (set(), series)

        guest.run("rdma dev set after name hidden")
        values = collectd.fresh()
        assert series_of(values, "after") | series_of(values, "hidden") == set()
    assert not any("suspend" in line for line in collectd.log)


def test_descriptors_of_departed_devices_are_closed(guest, standins):
    with Poller(guest, "-g", "none") as poller:

        def open_files():
            poller.fresh()
            targets = guest.run(f"readlink /proc/{poller.process.pid}/fd/*", check=False).stdout
            return [target for target in targets.splitlines() if "/gone" in target]

        standins.add(*(adapter(f"gone{i}", i) for i in range(3)))
        assert open_files()
        standins.remove_all()
        assert open_files() == []
