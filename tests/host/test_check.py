"""`rdmastat --check` on a host that lacks something."""

import re

from support.product import rdmastat


def test_without_a_device_it_says_where_it_looked(host, tree):
    text = rdmastat(host, "--check", "--root", tree.root, check=False).stdout
    assert "no RDMA device" in text and str(tree.devices) in text and "--root" in text


def test_on_a_saved_tree_it_names_the_sources_and_what_has_none(host, tree):
    tree.add_port("hns_0", hw_counters={"tx_pkt": 1})
    text = rdmastat(host, "--check", "--root", tree.root, check=False).stdout
    assert re.search(r"tx_pkts\b.*tx_pkt\b", text)
    assert "tx_bytes" in text and "netlink" in text
