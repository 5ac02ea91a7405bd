"""Real packets and real processes in the guest, all the way to the receivers on the host."""

import re
import statistics

import pytest

from support.formats import CONTROL_CHARACTER
from support.guest import HOST_LOOPBACK
from support.machine import eventually
from support.owners import Verbs
from support.perftest import kernel_statistics, send_messages
from support.product import HOSTNAME, PATIENT, Collectd, rdmastat, report
from support.receivers import Carbon, write_graphite
from support.routes import ROUTES, Job, graphite_to_carbon
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.1")

# A process's name has room for 15 bytes.
HOSTILE = [
    *[b'a"b', b"a\\", b'a\\",x="y', b"a b", b"a.b", b"a_b", b"a/b", b"a,b=c", b"a;b=c", b"{a}*"],
    *[b"a\nx 1 1", b"a\nPUTVAL a/b/c", b"a\rb", b"\x1b[2J", b"\xc2\x9b2J", b"a\xff", b"a\xfe"],
    *[b") R 1 (", b" ", b"", b"_kernel", "漢字".encode(), "漢".encode()[:2]],
]
COMMAND_LINE = 'a\n\x1b[2J"\\\udcff'
WITH_COMMAND_LINE = ["bash", "-c", 'exec -a "$0" "$1"', COMMAND_LINE]
PAGE = 4096


@pytest.fixture(scope="module")
def owners(booted_guest):
    """Processes with hostile names, by their registered bytes, after some traffic."""
    send_messages(booted_guest, 50)
    started = {}
    for pages, name in enumerate(HOSTILE, 1):
        size = pages * PAGE
        commands = "open rxe0", f"mr {size}", f"name {name.hex()}"
        started[size] = Verbs(booted_guest, *commands, under=[] if started else WITH_COMMAND_LINE)
    yield started
    for owner in started.values():
        owner.exit()


@pytest.mark.parametrize("route", ROUTES)
def test_packets_and_hostile_processes_arrive(route, host, guest, owners):
    flags = ["-d", "rxe0", "-m", "tx_pkts", "-m", "mr_bytes", "-g", "name", "--group-devices=false"]
    keys = 'Device "rxe0"\nMetric "tx_pkts" "mr_bytes"\nGroupDevices false'
    packets = kernel_statistics(guest)["sent_pkts"]
    assert packets >= 50
    kernel_bytes = 0
    expected = [0 if route is graphite_to_carbon else packets, kernel_bytes, *owners]
    stored = route(Job(host, guest, flags, keys, len(expected)))
    assert sorted(stored.values()) == sorted(expected)


def test_hostile_names_are_text_in_json(guest, owners):
    found = report(guest, "-d", "rxe0")
    for name, owner in zip(HOSTILE, owners.values()):
        text = found.process(owner.pid)["name"]
        assert re.sub("\ufffd+", "\ufffd", text) == name.decode(errors="replace")
    assert found.process(owners[PAGE].pid)["cmdline"] == COMMAND_LINE.replace("\udcff", "\ufffd")


def test_hostile_names_take_one_row_of_the_table(guest, owners):
    table = rdmastat(guest, *PATIENT, "-d", "rxe0", 0.1, 1).stdout
    assert not CONTROL_CHARACTER.search(table)
    pids = {str(owner.pid) for owner in owners.values()}
    rows = [i for i, line in enumerate(table.split("\n")) if set(line.split()[:1]) & pids]
    assert rows == list(range(rows[0], rows[0] + len(HOSTILE)))


def test_graphites_rates_add_up_to_the_packets_sent(host, guest):
    # One poll a second, for carbon to keep every one.
    with Carbon(host) as carbon:
        writer = write_graphite(carbon.port, HOST_LOOPBACK)
        collectd = Collectd(guest, 'Device "rxe0"\nGroupBy "none"', interval=1, extra=writer)
        collectd.next()
        send_messages(guest, 200)
        total = kernel_statistics(guest)["sent_pkts"]
        name = "rdma-rxe0-1/derive-tx_pkts"
        collectd.until(lambda values: values[name] == total)
        collectd.stop()

        # collectd rounds to seconds. A late poll can share one with the next, which replaces it.
        polls = collectd.history
        rates = {
            round(new.times[name]): (new[name] - old[name]) / (new.times[name] - old.times[name])
            for old, new in zip(polls, polls[1:])
        }
        path = f"{HOSTNAME}.{name.replace('/', '.')}"
        eventually(lambda: len(carbon.series().get(path, [])) >= len(rates), "every rate")
        stored = carbon.series()[path][: len(rates)]
    assert stored == pytest.approx(list(rates.values()), rel=0.02)
    assert max(stored) > 0


def test_the_graphite_format_gives_rates_per_second(guest, standins):
    standins.add(Adapter("efa_0", hw={"tx_bytes": 0}))
    standins.do("efa_0:1 rate tx_bytes 1000000")
    output = rdmastat(guest, *PATIENT, "-f", "graphite", "-d", "efa_0", "-m", "tx_bytes", 0.2, 7)
    rates = [float(line.split()[1]) for line in output.stdout.splitlines()]
    assert statistics.median(rates) == pytest.approx(1e6, rel=0.1)
