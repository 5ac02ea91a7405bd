"""The MTU, addresses, P_Keys and versions, as the real kernel gives them."""

from support.either import both_front_ends, start
from support.product import Poller, report
from support.standin import ACTIVE, DOWN, InfiniBand, Roce


@both_front_ends
def test_the_mtu_follows_the_netdev_on_virtual_functions_too(guest, standins, front_end):
    standins.add(Roce("pf", "p0"), Roce("vf", "vf0", "0000:03:00.2", physfn="pf"))
    standins.do("pf firmware 28.39.1002")
    running = start(front_end, guest, user="nobody", slow_interval=0.2)
    running.until(lambda poll: poll["rdma_port-vf-1/gauge-mtu"] == 1500)

    standins.ip("link set vf0 mtu 9000")

    poll = running.until(lambda poll: poll["rdma_port-vf-1/gauge-mtu"] == 9000)
    assert poll["rdma_port-pf-1/gauge-mtu"] == 1500
    assert poll["rdma_device-pf/gauge-firmware_28_39_1002"] == 1


def test_labels_equal_the_kernel_s_own(guest, standins):
    moved = Roce("vf", "vf0", "0000:03:00.2", physfn="pf")
    standins.add(InfiniBand("ib", guid=0xA088C20300123456), Roce("pf", "p0"), moved)
    standins.do("ib:1 lid 17 3", "ib:1 pkey 2 0x8002")
    standins.ip("link set p0 down", "link set p0 address 0c:42:a1:7b:9d:e3", "link set p0 up")
    standins.move_to_pod(moved, "p0")

    for source in "auto", "sysfs":
        result = report(guest, "--source", source, user="nobody")

        labels = [result.port("ib")[name] for name in ("port_guid", "sm_lid", "pkeys")]
        assert labels == ["a088:c203:0012:3456", 3, "0xffff,0x8002"]
        assert result.port("pf")["mac"] == "0c:42:a1:7b:9d:e3"
        assert "mac" not in result.port("vf") and "mtu" not in result.port("vf")["gauges"]
        assert result["system"]["kernel"] == guest.run("uname -r").stdout.strip()


def test_pkeys_are_read_once_and_again_when_the_link_returns(guest, standins):
    standins.add(InfiniBand("ib"))
    poller = Poller(guest, "--slow-interval=60")
    for _ in range(8):
        assert poller.next().port("ib")["pkeys"] == "0xffff"
    assert standins.tallies()["ib"]["pkey"] == 5

    standins.do(f"ib:1 state {DOWN}", "ib:1 pkey 1 0x8002")
    poller.until(lambda poll: "pkeys" not in poll.port("ib"))
    standins.do(f"ib:1 state {ACTIVE}")

    poller.until(lambda poll: poll.port("ib")["pkeys"] == "0xffff,0x8002")


def test_a_guest_s_virtual_function_is_judged_but_not_asked_for_port_statistics(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do("a0 pci_id 0x15b3 0x101e")

    port = report(guest).port("a0")

    assert "role" not in port and "health" in port["gauges"]
    assert "rx_pause" not in port["counters"] and standins.tallies()["a0"]["ethtool"] == 0
