"""`rdmastat --check` says what the host offers, and how to close each gap."""

import re

from support.product import rdmastat
from support.standin import Adapter


def check(guest, *args, **options):
    return rdmastat(guest, "--check", *args, check=False, **options).stdout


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
    standins.add(Adapter("a0", hw={"x": 1}, optional={"rdma_tx_bytes": 1}))
    assert re.search(r"set link \S+ optional-counters rdma_tx_bytes", check(guest, "-d", "a0"))


def test_it_finds_what_hides_the_owners(guest):
    assert not re.search("hostPID|--pid=host|hidepid=", check(guest))

    text = check(guest, under=["unshare", "--pid", "--fork", "--mount-proc"])
    assert "PID namespace" in text and re.search("hostPID|--pid=host", text)

    drop = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    hide = f'mount -t proc -o hidepid=2 proc /proc && exec {drop} "$@"'
    text = check(guest, under=["unshare", "--mount", "sh", "-c", hide, "-"])
    assert "hidepid" in text and "gid=" in text
