"""A port whose files cannot be read is never passed as fine, and nothing is counted twice."""

import shutil

from support.product import PATIENT, rdmastat, report
from support.tree import write


def test_an_adapter_whose_ports_cannot_be_listed_is_not_responding(host, tree):
    ports = tree.add_port("a0").parent
    shutil.rmtree(ports)
    ports.touch()

    result = rdmastat(host, "--root", tree.root, *PATIENT, "--health", check=False)

    assert result.status != 0 and "a0: cannot list its ports" in result.stderr
    assert report(host, "--root", tree.root).device("a0")["gauges"]["responding"] == 0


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
