"""tests/unit/shortage.c on the real kernel, where it reaches netlink, owners and pause counters."""

import pytest

from support.owners import Verbs
from support.product import BUILD
from support.standin import Adapter

OWNERS = ["Device", "hook0", "GroupBy", "pid,user,cgroup", "ExcludeMetric", "/^(resid|shared)/"]
PORTS = ["Device", "a0", "GroupBy", "none"]


def fail_each_call_in_turn(guest, lines):
    result = guest.run([BUILD / "tests/unit/shortage", *lines], check=False, timeout=600)
    assert result.status == 0, result.stdout + result.stderr
    assert "calls failed in turn" in result.stdout


@pytest.mark.kernel("6.12")
def test_a_shortage_while_reading_owners(guest, hook0):
    hook0.bind_sets_by_pid()
    owner = Verbs(guest, "open hook0", "mr 4096", "qp 2 rts")
    with owner.thread("leave"):
        owner.do("qp 1 rts")
    hook0.count(owner.pid, completer_retry_err=7)

    fail_each_call_in_turn(guest, OWNERS)


@pytest.mark.kernel("6.12")
def test_a_shortage_while_reading_ports(guest, standins):
    octets = {"ip4OutOctets": 5, "ip6OutOctets": 6}
    pma = {"link_downed": 255, "port_rcv_data": 9}
    standins.add(Adapter("a0", hw=octets, pma=pma, ethtool={"rx_pause_ctrl_phy": 3}))

    fail_each_call_in_turn(guest, PORTS)
