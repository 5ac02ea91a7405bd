"""The stand-in adapters are what the other tests take them for, as seen by sysfs and iproute2."""

from support.machine import eventually
from support.standin import DOWN, GBPS, Adapter


def read(guest, *paths):
    return guest.run(["cat", *(f"/sys/class/infiniband/{path}" for path in paths)]).stdout.split(
        "\n"
    )[:-1]


def test_counters_and_link(guest, standins):
    pma = {"port_xmit_data": 2**40, "link_downed": 300, "excessive_buffer_overrun_errors": 3}
    standins.add(
        Adapter("wide", hw={"RNR received": 7}, device_hw={"cmds": 9}, pma=pma, ports=2),
        Adapter("narrow", pma=pma, pma_width=32),
        Adapter("switch", pma={"symbol_error": 5}, ports=0),
    )
    standins.do(f"wide:2 state {DOWN}", f"wide:1 speed {GBPS[400]}")
    expected = {
        "wide/ports/2/hw_counters/RNR received": "7",
        "wide/hw_counters/cmds": "9",
        "wide/ports/1/counters/port_xmit_data": str(2**40),
        "wide/ports/1/counters/link_downed": "255",
        "wide/ports/1/counters/excessive_buffer_overrun_errors": "3",
        "wide/ports/1/rate": "400 Gb/sec (4X NDR)",
        "wide/ports/2/state": "1: DOWN",
        "narrow/ports/1/counters/port_xmit_data": str(2**32 - 1),
        "switch/ports/0/counters/symbol_error": "5",
    }
    assert dict(zip(expected, read(guest, *expected))) == expected


def test_a_burst_adds_its_rate_times_its_length(guest, standins):
    standins.add(Adapter("a0", hw={"bytes": 5}))
    standins.do("a0:1 burst bytes 1000000 10 50 0")
    eventually(lambda: read(guest, "a0/ports/1/hw_counters/bytes") == ["50005"], "the burst")


def test_a_hung_caller_outlives_sigkill_until_released(guest, standins):
    standins.add(Adapter("a0", hw={"x": 1}))
    standins.do("a0 hang all")
    reader = guest.start(["rdma", "statistic", "show", "link", "a0/1"])
    eventually(lambda: standins.tallies()["a0"]["waiting"], "the reader to hang")
    reader.kill()
    assert "State:\tD" in guest.run(["cat", f"/proc/{reader.pid}/status"]).stdout
    standins.do("a0 hang none")
    assert reader.wait().status == -9
    assert standins.commands("a0") == 1


def test_netdev(guest, standins):
    standins.add(Adapter("a0", ethtool={"rx_pause_ctrl_phy": 3}))
    assert "netdev a0p1" in guest.run(["rdma", "link", "show", "a0/1"]).stdout
