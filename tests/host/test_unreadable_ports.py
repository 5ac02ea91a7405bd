"""A port whose files cannot be read is never passed as fine, and nothing is counted twice."""

import shutil

import pytest

from support.product import PATIENT, rdmastat, report
from support.tree import write


def test_an_adapter_whose_ports_cannot_be_listed_is_not_responding(host, tree):
    ports = tree.add_port("a0").parent
    shutil.rmtree(ports)
    ports.touch()

    result = rdmastat(host, "--root", tree.root, *PATIENT, "--health", check=False)

    assert result.status != 0 and "a0: cannot list its ports" in result.stderr
    assert report(host, "--root", tree.root).device("a0")["gauges"]["responding"] == 0


@pytest.mark.parametrize("file", ["state", "rate", "counters/symbol_error", "counters/link_downed"])
def test_a_file_that_a_rule_needs_and_that_fails_makes_the_verdict_unknown(host, tree, file):
    port = tree.add_port("a0", counters={"symbol_error": 0, "link_downed": 0})
    options = "--root", tree.root, *PATIENT, "--health", "--expect", "1x100G"
    options += "--since", host.folder() / "record"
    assert rdmastat(host, *options).stdout.startswith("RDMA OK")
    (port / file).unlink()
    (port / file).mkdir()

    assert rdmastat(host, *options, check=False).stdout.startswith("RDMA UNKNOWN")


def test_a_counter_that_the_port_says_it_lacks_does_not(host, tree):
    tree.add_port("a0", counters={"symbol_error": "N/A (no PMA)", "link_downed": "N/A (no PMA)"})
    options = "--root", tree.root, *PATIENT, "--health", "--since", host.folder() / "record"

    assert all(rdmastat(host, *options).stdout.startswith("RDMA OK") for _ in range(2))


def test_traffic_that_an_older_irdma_counts_for_device_and_port_is_the_port_s(host, tree):
    octets = {"ip4OutOctets": 500}
    port = tree.add_port("a0", hw_counters=octets, link_layer="Ethernet")
    write(port.parents[1] / "hw_counters", octets)

    result = report(host, "--root", tree.root)

    assert result.port("a0")["counters"]["tx_bytes"] == 500
    assert result.device("a0")["counters"] == octets


def test_check_does_not_advise_perfquery_on_ethernet(host, tree):
    tree.add_port("a0", counters={"port_xmit_discards": 65535}, link_layer="Ethernet")

    text = rdmastat(host, "--root", tree.root, *PATIENT, "--check", check=False).stdout

    assert "at its ceiling" in text and "reload of the driver" in text and "perfquery" not in text
