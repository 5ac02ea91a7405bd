"""tests/unit/shortage.c on the real kernel, where it reaches netlink, owners and pause counters."""

import pytest

from support.owners import ConnectedPair, Verbs, in_job
from support.product import fail_each_call_in_turn
from support.standin import Adapter

OWNERS = ["Device", "hook0", "GroupBy", "pid,user,cgroup", "ExcludeMetric", "/^(resid|shared)/"]
PORTS = ["Device", "a0", "GroupBy", "none"]


@pytest.mark.kernel("6.12")
def test_a_shortage_while_reading_owners(guest, hook0):
    hook0.bind_sets_by_pid()
    owner = Verbs(guest, "open hook0", "mr 4096", "qp 2 rts")
    with owner.thread("leave"):
        owner.do("qp 1 rts")
    hook0.count(owner.pid, completer_retry_err=7)
    ConnectedPair(guest, under=in_job(guest, 13, "nobody"))

    fail_each_call_in_turn(guest, [*OWNERS, "PacketShares", "true"])


@pytest.mark.kernel("6.12")
def test_a_shortage_while_reading_ports(guest, standins):
    octets = {"ip4OutOctets": 5, "ip6OutOctets": 6}
    pma = {"link_downed": 255, "port_rcv_data": 9}
    standins.add(Adapter("a0", hw=octets, pma=pma, ethtool={"rx_pause_ctrl_phy": 3}))

    fail_each_call_in_turn(guest, PORTS)
