"""`rdmastat --check` says what the host offers, and how to close each gap."""

import re

from support.product import PATIENT, RDMASTAT, rdmastat, report
from support.standin import Adapter


def check(guest, *args, **options):
    return rdmastat(guest, "--check", *PATIENT, *args, check=False, **options).stdout


def test_it_names_the_source_of_each_common_name(guest, standins):
    standins.add(
        Adapter("opa", hw={"TxWords": 1}, pma={}),
        Adapter("iwarp", hw={"ip4OutOctets": 1, "ip6OutOctets": 2}),
    )
    text = check(guest, "-d", "opa")
    assert "netlink" in text and "iwarp" not in text
    assert re.search(r"tx_bytes\b.*TxWords", text) and re.search(r"rx_bytes\b.*port_rcv_data", text)
    assert re.search(r"tx_bytes\b.*ip4OutOctets.*ip6OutOctets", check(guest, "-d", "iwarp"))


def test_it_says_how_to_switch_on_optional_counters(guest, standins):
    already_on = ["cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts"]
    wanted = ["rdma_rx_bytes", "rdma_rx_packets", "rdma_tx_bytes", "rdma_tx_packets"]
    standins.add(Adapter("a0", hw={"x": 1}, optional=dict.fromkeys(already_on + wanted, 1)))
    guest.run(f"rdma statistic set link a0/1 optional-counters {','.join(already_on)}")

    guest.run(re.search("run: (.*optional-counters.*)", check(guest, "-d", "a0"))[1])

    counters = report(guest).port("a0")["counters"]
    assert counters.keys() >= {*already_on, "tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts"}
    assert "optional-counters" not in check(guest, "-d", "a0")


def test_it_never_advises_counter_sets_but_says_when_they_are_on(guest, hook0):
    text = check(guest, "-d", "hook0")
    assert "auto pid on" not in text and "pid" not in text.split("hook0:1")[1]

    hook0.bind_sets_by_pid()

    assert re.search("ok +counter sets are bound by pid", check(guest, "-d", "hook0"))


def test_it_names_the_sources_of_pause_counters(guest, standins):
    pauses = {"rx_pause_ctrl_phy": 1, "tx_prio0_pause": 1}
    standins.add(Adapter("a0", ethtool=pauses), Adapter("a1", ethtool={"other": 1}))

    with_them, without = check(guest, "-d", "a?").split("Statistics of ")[1:]

    assert re.match(
        r"a0p1\n.* rx_pause += rx_pause_ctrl_phy .*\n.* tx_pause_prio0 += tx_prio0", with_them
    )
    assert re.match(r"a1p1\n +gap .*\n +fix: ", without)


def test_it_says_what_to_do_about_a_silent_device(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}))
    standins.do("a0 hang hw")

    checker = guest.start([RDMASTAT, "--check", "-d", "a0", "--deadline", 2])

    assert re.search(r"a0 is not responding.*\n(.*\n)?.*--deadline", checker.stdout.wait_for_end())


def test_it_finds_what_hides_the_owners(guest):
    assert not re.search("hostPID|--pid=host|hidepid=", check(guest))

    text = check(guest, under=["unshare", "--pid", "--fork", "--mount-proc"])
    assert "PID namespace" in text and re.search("hostPID|--pid=host", text)

    drop = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    hide = f'mount -t proc -o hidepid=2 proc /proc && exec {drop} "$@"'
    text = check(guest, under=["unshare", "--mount", "sh", "-c", hide, "-"])
    assert "hidepid" in text and "gid=" in text
