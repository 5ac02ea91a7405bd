"""The table, in a log and in a terminal."""

import calendar
import re
import shlex
import time

import pytest

from support.product import PATIENT, RDMASTAT, rdmastat
from support.tree import write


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


def on_terminal(host, *args, columns=100, **env):
    command = f"stty cols {columns}; {shlex.join(map(str, [RDMASTAT, *PATIENT, *args]))}"
    env = {"TERM": "xterm", "NO_COLOR": ""} | env
    return host.run(["script", "-qec", command, "/dev/null"], env=env).stdout


def test_a_wide_terminal_gets_the_text_of_a_log(host, tree):
    tree.add_port("a0", hw_counters={"tx_bytes": 1}, state="1: DOWN")
    args = "--root", tree.root, "--expect", 0, 0.05, 1
    log = rdmastat(host, *PATIENT, *args).stdout
    # The first line has the time.
    assert "DOWN" in log and on_terminal(host, *args).splitlines()[1:] == log.splitlines()[1:]


@pytest.mark.parametrize("columns", [80, 132])
def test_on_a_terminal_it_fits_the_width(host, tree, columns):
    name = "rdmap149s0f0np0-with-a-long-name"
    full = dict.fromkeys(["symbol_error", "port_rcv_errors", "port_rcv_switch_relay_errors"], 65535)
    tree.add_port("mlx5_10", counters=full, rate="3200 Gb/sec (12X XDR)", state="5: ACTIVE_DEFER")
    tree.add_port(name)

    table = on_terminal(host, "--root", tree.root, 0.05, 1, columns=columns, NO_COLOR=1)

    table = re.sub(r"^rdmastat: .*\n", "", table, flags=re.M)  # the events, from standard error
    assert max(map(len, table.splitlines())) <= columns
    assert all(word in table for word in [*full, name, "ACTIVE_DEFER", "RX Gb/s", "DROPS/s"])
    assert bool(re.search(f"{name}:1 +ACTIVE", table)) == (columns > 80)


def test_the_sentences_of_a_period_fit_a_terminal_and_are_one_line_in_a_log(host, tree):
    name = "rdmap149s0f0np0-with-a-long-name"
    args = "--root", tree.root, *PATIENT, "--since", host.folder() / "record"
    ending = f"This node was a victim: {name}:1 timeouts +1000000000000."
    texts = []
    for run in range(3):
        tree.add_port(name, hw_counters={"local_ack_timeout_err": run * 10**12})
        log = run < 2
        texts.append(rdmastat(host, *args).stdout if log else on_terminal(host, *args, columns=80))

    assert ending in texts[1].splitlines() and len(ending) > 80
    assert max(map(len, texts[2].splitlines())) <= 80 and ending in " ".join(texts[2].split())


def test_a_finding_is_marked_everywhere_and_coloured_only_on_a_terminal(host, tree):
    tree.add_port("a0", state="2: INIT")
    tree.add_port("a1")
    args = "--root", tree.root, "--expect", 2, 0.05, 1

    coloured = on_terminal(host, *args)

    assert re.search(r"\x1b\[31ma0:1 .*\x1b\[m\r\n\x1b\[31m  ! critical", coloured)
    assert "\na1:1 " in coloured
    log = rdmastat(host, *PATIENT, *args, env={"TERM": "xterm"}).stdout
    for table in log, on_terminal(host, *args, NO_COLOR=1), on_terminal(host, *args, TERM="dumb"):
        assert "\x1b" not in table
        assert re.search(r"\na0:1 .*\n  ! critical: a0:1 .*no subnet manager", table)


def test_congestion_shows_and_an_event_has_one_name(host, tree):
    counters = dict(port_xmit_wait=0, port_xmit_discards=0)
    port = tree.add_port("a0", counters=counters, hw_counters=dict(np_cnp_sent=0, rp_cnp_handled=3))
    poller = host.start([RDMASTAT, "--root", tree.root, *PATIENT, 0.05])
    poller.stdout.until("a0:1")
    changes = {
        "counters/port_xmit_wait": (9_000_000, "  port_xmit_wait +9000000"),
        "hw_counters/np_cnp_sent": (12, "  cnp_sent +12"),
        "counters/port_xmit_discards": (5, "  tx_drops +5"),
    }

    for file, (value, remark) in changes.items():
        write(port, {file: value})
        assert poller.stdout.until(r"^  .*\+.*")[0] == remark


def test_an_event_on_stderr_has_its_time(host, tree):
    port = tree.add_port("a0")
    poller = host.start([RDMASTAT, "--root", tree.root, *PATIENT, 0.05], env={"TZ": "UTC"})
    poller.stdout.until("a0:1")

    began = time.time()
    write(port, {"state": "1: DOWN"})

    when = poller.stderr.until(r"^rdmastat: (.*): a0:1 is down")[1]
    assert began - 2 < calendar.timegm(time.strptime(when, "%Y-%m-%d %H:%M:%S")) <= time.time()
