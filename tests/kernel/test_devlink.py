"""devlink's health reporters, and EFA's counter of the same meaning."""

import re

from support.either import both_front_ends, start
from support.product import Poller, rdmastat, report
from support.standin import Adapter, Bnxt, InfiniBand, Multiplane, Roce
from support.verdicts import Judge, findings

FIRST, SECOND = "0000:02:00.0", "0000:02:00.1"


def errors(poll, device):
    return poll[f"rdma-{device}-device/derive-firmware_errors"]


@both_front_ends
def test_firmware_errors_reach_both_front_ends_without_root(guest, standins, front_end):
    standins.add(InfiniBand("a0", FIRST), InfiniBand("a1", SECOND))
    running = start(front_end, guest, user="nobody", slow_interval=0.2)
    running.until(lambda poll: errors(poll, "a0") == 0)

    standins.do(f"{FIRST} report fw", f"{FIRST} report fw", f"{FIRST} report vnic")

    assert errors(running.until(lambda poll: errors(poll, "a0") == 2), "a1") == 0


def test_each_driver_gives_what_it_has_and_at_no_command(guest, standins):
    standins.add(
        Bnxt("bnxt", "b0"),
        Roce("pf", "p0"),
        Roce("vf", "vf0", "0000:03:00.2", physfn="pf"),
        Adapter("efa", device_hw={"no_completion_cmds": 3}, pma={}),
        Multiplane("xdr"),
    )
    standins.do("0000:07:00.0 report fw", "0000:03:00.0 report fw_fatal")
    commands = standins.firmware("pf")

    result = report(guest, "--metric", "firmware_errors")

    counters = {device["device"]: device.get("counters", {}) for device in result["devices"]}
    assert [counters[name].get("firmware_errors") for name in ("bnxt", "pf", "efa", "xdr")] == [
        1,
        0,
        3,
        0,
    ]
    assert counters["vf"] == counters["rxe0"] == {}
    assert standins.firmware("pf") == commands
    assert "fatal_errors" not in report(guest).device("pf")["counters"]
    assert "firmware_errors" not in report(guest, "--source", "sysfs").device("pf")["counters"]


def test_a_recovery_stalls_no_other_adapter_and_none_of_its_own_counters(guest, standins):
    standins.add(InfiniBand("a0", FIRST), InfiniBand("a1", SECOND))
    poller = Poller(guest, "--deadline", 3, "--slow-interval", 0.2)
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)

    with standins.holding(FIRST):
        poller.until(lambda poll: "firmware_errors" not in poll.device("a0").get("counters", {}))
        standins.do(f"{SECOND} report fw")
        poll = poller.until(lambda poll: poll.device("a1")["counters"]["firmware_errors"] == 1)
        assert "tx_bytes" in poll.port("a0")["counters"]

    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)


def test_a_recovery_holds_one_thread_however_often_the_device_returns(guest, standins):
    card = InfiniBand("a0", FIRST)
    standins.add(card)
    poller = Poller(guest, "--deadline", 3, "--slow-interval", 0.2)
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)

    with standins.holding(FIRST):
        poller.until(lambda poll: "firmware_errors" not in poll.device("a0").get("counters", {}))
        for _ in range(2):
            standins.do("a0 unload")
            poller.until(lambda poll: not poll.device("a0"))
            standins.add(card)
            poller.until(lambda poll: "pci" in poll.device("a0"))
            poller.next()
        stacks = guest.run(f"grep -l devlink /proc/{poller.process.pid}/task/*/stack").stdout

    assert len(stacks.splitlines()) == 1


def with_a0_on_the_bus(guest):
    """A command's prefix: a stand-in's function is on no bus, and has no class."""
    function = guest.run("realpath /sys/class/infiniband/a0/device").stdout.strip()
    script = f"""
        mount -t tmpfs none /sys/bus/pci/devices && cd /sys/bus/pci/devices && mkdir {FIRST} &&
        echo 0x020700 > {FIRST}/class && ln -s {function}/driver {function}/infiniband {FIRST} &&
        exec "$@"
    """
    return ["unshare", "--mount", "sh", "-c", script, "sh"]


def test_a_function_is_still_asked_when_its_device_is_gone(guest, standins):
    card = InfiniBand("a0", FIRST)
    standins.add(card)
    poller = Poller(guest, "--slow-interval", 0.2, under=with_a0_on_the_bus(guest))
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)
    standins.do("a0 unload")
    poller.until(lambda poll: not poll.device("a0"))

    standins.do(f"{FIRST} report fw", f"{FIRST} report fw_fatal")

    poller.until(lambda poll: {"critical reset a0", "warning firmware a0"} <= findings(poll))
    standins.add(card)
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 1)


def test_a_fatal_error_that_takes_the_device_away_is_told_before_the_next_slow_poll(
    guest, standins
):
    standins.add(InfiniBand("a0", FIRST))
    poller = Poller(guest, "--slow-interval", "1h", under=with_a0_on_the_bus(guest))
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)

    standins.do(f"{FIRST} report fw_fatal", "a0 unload")

    poller.until(lambda poll: "critical reset a0" in findings(poll))


def test_a_function_that_has_left_the_bus_is_asked_no_more(guest, standins):
    standins.add(InfiniBand("a0", FIRST), InfiniBand("a1", SECOND))
    poller = Poller(guest, "--debug", "--slow-interval", 0.2)
    poller.until(lambda poll: poll.device("a0")["counters"]["firmware_errors"] == 0)
    standins.do("a0 remove")
    poller.until(lambda poll: not poll.device("a0"))

    for _ in range(20):
        poller.next()

    asked = re.findall(r"(\S+): reading its devlink health reporters", poller.process.stderr.text)
    assert FIRST in asked and SECOND in asked[-8:] and FIRST not in asked[-8:]


def test_a_single_run_finds_a_function_without_a_device_on_the_bus(guest, standins):
    standins.add(InfiniBand("a0", FIRST))
    under = with_a0_on_the_bus(guest)
    standins.do("a0 unload")

    log = rdmastat(guest, "-f", "json", "--debug", "--deadline", 30, under=under).stderr

    assert re.search(f"{FIRST}: reading its devlink health reporters took", log)


@both_front_ends
def test_a_report_is_a_warning_and_a_fatal_one_is_critical(guest, standins, front_end):
    standins.add(InfiniBand("a0", FIRST))
    running = start(front_end, guest, slow_interval=0.2)
    running.until(lambda poll: errors(poll, "a0") == 0)

    standins.do(f"{FIRST} report fw")
    running.until(lambda poll: poll["rdma_device-a0/gauge-health_firmware"] == 1)
    standins.do(f"{FIRST} report fw_fatal")
    running.until(lambda poll: poll["rdma_device-a0/gauge-health_reset"] == 2)


def test_single_runs_judge_a_fatal_error_across_a_new_registration(guest, standins):
    card = InfiniBand("a0", FIRST)
    standins.add(card)
    standins.do(f"{FIRST} report fw_fatal")
    judge = Judge(guest)
    assert judge() == set()

    standins.do(f"{FIRST} report fw_fatal", "a0 unload")
    standins.add(card)

    assert judge() == {"critical reset a0"}
