"""`rdmastat --check` on a host that lacks something."""

import re

from support.product import PATIENT, rdmastat
from support.tree import write


def check(host, tree, **options):
    return rdmastat(host, "--check", *PATIENT, "--root", tree.root, **options).stdout


def test_without_a_device_it_says_where_it_looked(host, tree):
    text = check(host, tree, check=False)
    assert "no RDMA device" in text and str(tree.devices) in text and "--root" in text


def test_on_a_saved_tree_it_names_the_sources_and_what_has_none(host, tree):
    tree.add_port("hns_0", hw_counters={"tx_pkt": 1})
    text = check(host, tree, check=False)
    assert re.search(r"tx_pkts\b.*tx_pkt\b", text)
    assert "tx_bytes" in text and "netlink" in text


def test_a_name_that_the_device_counts_as_a_whole_is_no_gap(host, tree):
    """mlx5 in switchdev mode."""
    write(tree.add_port("mlx5_0").parents[1], {"hw_counters/out_of_sequence": 3})
    text = check(host, tree)
    (line,) = re.findall(".*out_of_sequence.*", text)
    assert line.split()[:3] == ["ok", "out_of_sequence", "="]


def test_it_says_how_to_clear_a_counter_at_its_ceiling(host, tree):
    tree.add_port("mlx5_0", 2, counters={"link_downed": 255, "symbol_error": 255})
    text = check(host, tree)
    assert re.findall(r"(\w+) is at its ceiling.*\n +run: (.*)", text) == [
        ("link_downed", "perfquery -R -C mlx5_0 -P 2")
    ]


def test_like_ports_share_a_block_and_keep_their_own_commands(host, tree):
    for number in range(32):
        downs = 255 if number in (7, 20) else 0
        tree.add_port(f"mlx5_{number}", counters={"port_xmit_data": 1, "link_downed": downs})

    text = check(host, tree)

    blocks = [block for block in text.split("\n\n") if block.startswith("mlx5")]
    usual, saturated = (re.findall(r"mlx5_(\d+):1", block) for block in blocks)
    assert usual == [str(number) for number in range(32) if number not in (7, 20)]
    assert saturated == ["7", "20"]
    assert re.findall("run: (.*)", blocks[1]) == [f"perfquery -R -C mlx5_{n} -P 1" for n in (7, 20)]
    assert "ceiling" not in blocks[0] and len(text.splitlines()) < 45
