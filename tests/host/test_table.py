"""The table, in a log and in a terminal."""

import re
import shlex

from support.product import RDMASTAT, rdmastat


def test_it_fits_100_columns_whatever_the_names(host, tree):
    full = dict.fromkeys(["symbol_error", "port_rcv_errors", "port_rcv_switch_relay_errors"], 65535)
    tree.add_port(
        "x" * 63, 12, counters=full, rate="3200 Gb/sec (12X XDR)", state="5: ACTIVE_DEFER"
    )
    table = rdmastat(host, "--root", tree.root, "--deadline", 30, 0.05, 1).stdout
    assert max(map(len, table.splitlines())) <= 100
    assert all(name in table for name in full)


def test_what_a_port_does_not_offer_is_a_dash_and_no_traffic_is_zero(host, tree):
    tree.add_port("hns_0", hw_counters={"tx_pkt": 5, "rx_pkt": 5})
    table = rdmastat(host, "--root", tree.root, "--deadline", 30, 0.05, 1).stdout
    (row,) = [line for line in table.splitlines() if "hns_0" in line]
    assert row.split() == "hns_0:1 ACTIVE 100G - 0 - - 0 - -".split()


def test_chosen_metrics_are_shown(host, tree):
    tree.add_port("a0", hw_counters={"frobs": 5, "tx_bytes": 1})
    table = rdmastat(host, "--root", tree.root, "--deadline", 30, "-m", "frobs", 0.05, 1).stdout
    assert "frobs" in table and "TX" not in table


def test_a_terminal_gets_the_text_of_a_log(host, tree):
    tree.add_port("a0", hw_counters={"tx_bytes": 1}, state="1: DOWN")
    command = shlex.join([str(RDMASTAT), "--root", str(tree.root), "--deadline=30", "0.05", "1"])
    log = host.run(command).stdout
    terminal = host.run(["script", "-qec", command, "/dev/null"], env={"TERM": "xterm"}).stdout
    assert "\x1b" not in log and "DOWN" in log
    # The first line has the time.
    assert re.sub(r"\x1b\[[\d;]*m", "", terminal).splitlines()[1:] == log.splitlines()[1:]
