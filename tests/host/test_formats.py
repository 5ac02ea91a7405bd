"""Every format's output parses back to the readings of seeded random trees."""

import os
import random
import re
import string

import pytest

from support.formats import CONTROL_CHARACTER, parse_graphite, parse_influx
from support.formats import parse_prometheus, parse_putval, series
from support.machine import eventually
from support.product import HOSTNAME, PATIENT, RDMASTAT, Collectd, rdmastat, report
from support.receivers import Carbon, write_graphite

# What separates or quotes in some format, terminal escapes, and good and bad UTF-8.
ODD = [*" ,=\"'\\\n\r\t.:;{}[]*#%$-Aé漢", "\x1b[2J", "\x9b", "\udcff", "\udcc3", "x" * 40]
SPEEDS = {"2.5 Gb/sec (1X SDR)": 25 * 10**8, "400 Gb/sec (4X NDR)": 400 * 10**9}
SIGNED = 2**63 - 1


def random_names(rng, first, count):
    names = set()
    while len(names) < count:
        alphabet = [*string.ascii_lowercase, *(ODD if rng.random() < 0.5 else [])]
        name = first + "".join(rng.choices(alphabet, k=rng.randint(1, 8)))
        if len(os.fsencode(name)) <= 63:
            names.add(name)
    return sorted(names)


def plain(*names):
    return all(re.fullmatch("[a-z]{1,50}", name) for name in names)


class Readings:
    """A random tree. No two counters have the same value, so a value tells its counter."""

    def __init__(self, host, tree, seed):
        self._host = host
        self.root = tree.root
        self.counters = {}
        self.speeds = {}
        rng = random.Random(seed)
        for device in random_names(rng, "dev", rng.randint(1, 5)):
            names = random_names(rng, "hw", rng.randint(1, 12))
            for port in range(1, rng.randint(2, 3)):
                values = {name: rng.getrandbits(rng.choice([40, 53, 64])) for name in names}
                rate = rng.choice(list(SPEEDS))
                tree.add_port(device, port, hw_counters=values, rate=rate)
                self.counters |= {(device, port, name): n for name, n in values.items()}
                self.speeds[device, port] = SPEEDS[rate]

    def output(self, *args):
        common = ["--root", self.root, "--hostname", HOSTNAME, *PATIENT]
        return rdmastat(self._host, *common, *args).stdout

    def check(self, parsed, is_counter, counter_name, speed_name, mask=2**64 - 1):
        """Each counter is there once, and those with plain names are under these."""
        found = [value for name, value in parsed.items() if is_counter(name)]
        assert sorted(found) == sorted(value & mask for value in self.counters.values())
        for (device, port, name), value in self.counters.items():
            if plain(device, name):
                assert parsed[counter_name(device, port, name)] == value & mask
        for (device, port), speed in self.speeds.items():
            if plain(device):
                assert parsed[speed_name(device, port)] == speed


@pytest.fixture(params=range(int(os.environ.get("RDMA_SEEDS", 20))))
def readings(request, host, tree):
    return Readings(host, tree, request.param)


def test_json(host, readings):
    ports = report(host, "--root", readings.root)["ports"]
    parsed = {(p["device"], p["port"], k): v for p in ports for k, v in p["counters"].items()}
    assert sorted(parsed.values()) == sorted(readings.counters.values())
    for (device, port, name), value in readings.counters.items():
        if not re.search("[\udc80-\udcff]", device + name):
            assert parsed[device, port, name] == value


def test_putval(readings):
    readings.check(
        parse_putval(readings.output("-f", "putval")),
        lambda name: "/derive-hw" in name,
        lambda device, port, name: f"rdma-{device}-{port}/derive-{name}",
        lambda device, port: f"rdma_port-{device}-{port}/gauge-link_speed_bps",
        SIGNED,
    )


def test_influx(readings):
    readings.check(
        parse_influx(readings.output("-f", "influx")),
        lambda key: key[0].startswith("rdma_port.hw"),
        lambda d, p, name: series(f"rdma_port.{name}", host=HOSTNAME, device=d, port=p),
        lambda d, p: series("rdma_port.link_speed_bps", host=HOSTNAME, device=d, port=p),
        SIGNED,
    )


def test_prometheus(readings):
    readings.check(
        parse_prometheus(readings.output("-f", "prometheus")),
        lambda key: key[0].startswith("rdma_port_hw"),
        lambda device, port, name: series(f"rdma_port_{name}_total", device=device, port=port),
        lambda device, port: series("rdma_port_link_speed_bps", device=device, port=port),
    )


def test_graphite(readings):
    selection = ["-m", "hw*", "-m", "link_speed_bps"]
    expected = {
        f"site.{HOSTNAME}.{name.replace('/', '.')}": 0 if "/derive-" in name else value
        for name, value in parse_putval(readings.output("-f", "putval", *selection)).items()
    }
    output = readings.output("-f", "graphite", "--prefix", "site.", *selection, 0.05, 1)
    assert parse_graphite(output) == expected


def test_table(readings):
    output = readings.output(0.05, 1)
    assert not CONTROL_CHARACTER.search(output)
    assert output.count(" ACTIVE ") == len(readings.speeds)


def test_putval_has_the_identifiers_and_values_of_the_plugin(host, tree):
    readings = Readings(host, tree, seed=0)
    with Collectd(host, f'Root "{tree.root}"\nExcludeMetric "poll_seconds"') as collectd:
        values = collectd.next()
    assert parse_putval(readings.output("-f", "putval", "--exclude-metric=poll_seconds")) == values


def test_putval_takes_host_and_interval_from_collectd(host, tree):
    tree.add_port("mlx5_0")
    command = [RDMASTAT, "-f", "putval", "--root", tree.root, *PATIENT, "-m", "state"]
    poller = host.start(
        command, env={"COLLECTD_HOSTNAME": "n.example", "COLLECTD_INTERVAL": "0.250"}
    )
    for _ in range(2):
        line = poller.stdout.line()
        assert re.match(
            r'PUTVAL "n\.example/rdma_port-mlx5_0-1/gauge-state" interval=0\.250* ', line
        )


def test_graphite_has_the_paths_of_write_graphite(host, tree):
    readings = Readings(host, tree, seed=1)
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1, "port_rcv_data": 2})
    name = "node1.example.com"
    output = readings.output("-f", "graphite", "--hostname", name, "--prefix", "site.", 0.05, 1)
    paths = set(parse_graphite(output))
    with Carbon(host) as carbon:
        extra = f'Hostname "{name}"\n' + write_graphite(carbon.port, options='Prefix "site."')
        with Collectd(host, f'Root "{tree.root}"', extra=extra):
            eventually(lambda: len(carbon.series()) >= len(paths), "every series")
        assert set(carbon.series()) == paths
