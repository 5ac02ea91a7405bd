"""Hosts far larger than usual, and past each limit, under a cap on memory and CPU time."""

import json
import os

from support.product import PATIENT, rdmastat
from support.tree import write

CAPPED = ["prlimit", f"--as={1 << 30}", "--cpu=60", "--nofile=1024"]


def capped_polls(host, tree, *args):
    """The last of three reports, and the lines on stderr."""
    options = ["--root", tree.root, "-f", "json", *PATIENT, *args, "1ms", 3]
    result = rdmastat(host, *options, under=CAPPED, timeout=300)
    return json.loads(result.stdout.splitlines()[-1]), result.stderr.splitlines()


def test_ten_times_the_usual_devices_and_counters(host, tree):
    counters = {f"c{n}": n for n in range(500)}
    first = tree.add_port("d0", hw_counters=counters).parents[1]
    for n in range(1, 80):
        (tree.devices / f"d{n}").symlink_to(first)

    report, messages = capped_polls(host, tree)

    assert [port["counters"] for port in report["ports"]] == [counters] * 80
    assert messages == []


def test_past_the_limit_of_devices(host, tree):
    first = tree.add_port("d0", hw_counters={"tx_bytes": 5}).parents[1]
    for n in range(1, 1100):
        (tree.devices / f"d{n}").symlink_to(first)

    report, (message,) = capped_polls(host, tree)

    assert [port["counters"] for port in report["ports"]] == [{"tx_bytes": 5}] * 1024
    assert "limit of 1024 devices" in message


def test_past_the_limit_of_ports(host, tree):
    first = tree.add_port("d0", hw_counters={"tx_bytes": 5})
    for n in range(2, 300):
        first.with_name(str(n)).symlink_to(first)

    report, (message,) = capped_polls(host, tree)

    assert [port["port"] for port in report["ports"]] == list(range(1, 257))
    assert "d0: past the limit of 256 ports" in message


def test_past_the_limit_of_counters_the_common_names_stay_right(host, tree):
    port = tree.add_port("d0", hw_counters={f"c{n}": n for n in range(5000)})
    write(port, {"hw_counters/ip4OutOctets": 3, "hw_counters/ip6OutOctets": 4})
    write(port, {"counters/port_rcv_data": 10})
    tree.add_port("d1", hw_counters={"other": 1})

    report, (message,) = capped_polls(host, tree)

    large, small = (port["counters"] for port in report["ports"])
    assert (large["tx_bytes"], large["rx_bytes"], small) == (7, 40, {"other": 1})
    assert 4096 <= len(large) <= 4096 + 5
    assert "d0:1: past the limit of 4096 counters" in message


def test_past_the_limit_of_names_those_that_are_known_go_on(host, tree):
    for device in range(9):
        folder = tree.add_port(f"d{device}", hw_counters={"tx_bytes": 5}) / "hw_counters"
        (tree.devices / f"d{device}/fw_ver").unlink()  # firmware_VERSION would be one more name
        for n in range(4000):
            os.link(folder / "tx_bytes", folder / f"c{device}_{n}")

    report, messages = capped_polls(host, tree)

    assert [port["counters"]["tx_bytes"] for port in report["ports"]] == [5] * 9
    assert len({name for port in report["ports"] for name in port["counters"]}) == 32768
    assert messages and all("32768 names on the host" in message for message in messages)


def test_as_many_patterns_as_allowed_and_one_more(host, tree):
    tree.add_port("d0", hw_counters={"tx_bytes": 5, "other": 1})
    patterns = ["-m", "/^tx_b/"] * 1024

    report, _ = capped_polls(host, tree, *patterns)
    refused = rdmastat(host, *patterns, "-m", "other", check=False)

    assert report["ports"][0]["counters"] == {"tx_bytes": 5}
    assert refused.status == 2 and "limit is 1024 patterns" in refused.stderr
