"""Health on a real kernel: reloads, hung adapters, Soft-RoCE's GIDs, jobs, and a full disk."""

import pytest

from support.machine import eventually
from support.owners import Verbs, in_job
from support.product import RDMASTAT, Collectd, Poller, rdmastat, report
from support.standin import DOWN, GBPS, NDR_ON_TWO_LANES, Adapter, Multiplane, Roce, Switchdev
from support.verdicts import Judge, findings


def test_the_plugin_follows_an_adapter_through_reloads(guest, standins):
    standins.add(Adapter("a0"), Adapter("a1"))
    with Collectd(guest, 'Device "a?"\nIgnoreFinding "reset"') as collectd:

        def after(*commands):
            seen = len(collectd.notifications)
            standins.do(*commands)
            collectd.fresh()
            health = collectd.next()["rdma_host/gauge-health"]
            return health, [
                f"{n.severity} {n.plugin_instance}" for n in collectd.notifications[seen:]
            ]

        def returns(*settings):
            return after("a1 new 1", *(f"a1:1 {setting}" for setting in settings), "a1 register")

        assert collectd.fresh()["rdma_host/gauge-health"] == 0 and collectd.notifications == []
        assert after("a1 remove") == (2, ["FAILURE a1"])
        assert returns(f"state {DOWN}") == (2, ["OKAY a1", "FAILURE a1-1"])
        assert after("a1 remove") == (2, ["FAILURE a1"])
        assert returns(f"speed {GBPS[40]}") == (2, ["OKAY a1-1", "OKAY a1", "FAILURE a1-1"])
        assert after("a1 remove") == (2, ["FAILURE a1"])
        assert returns() == (0, ["OKAY a1-1", "OKAY a1"])


def test_a_slow_link_is_told_with_its_lanes_also_while_its_adapter_hangs(guest, standins):
    standins.add(Adapter("a0"))
    with Poller(guest, "-d", "a0", "--expect", "1x400G", "--deadline", 3) as poller:
        for speed, mode in (GBPS[200], "4X HDR"), (NDR_ON_TWO_LANES, "2X NDR"):
            standins.do(f"a0:1 speed {speed}")
            poll = poller.fresh()
            assert poll.port("a0")["link_mode"] == mode
            (finding,) = poll["findings"]
            assert finding["text"].startswith(f"a0:1 runs at 200G ({mode}), expected 400G. ")
        standins.do("a0 hang all")
        eventually(lambda: len(poller.next()["findings"]) == 2, "a0 to be unresponsive")
        assert finding in poller.history[-1]["findings"]
        standins.do("a0 hang none")


def test_a_rename_loses_no_adapter_not_even_one_that_is_then_excluded(guest, standins):
    standins.add(Adapter("before"))
    with Poller(guest, "-x", "hidden", interval=0.05) as poller:
        poller.next()
        for old, new in ("before", "after"), ("after", "hidden"):
            guest.run(["rdma", "dev", "set", old, "name", new])
            poller.fresh()
    assert [found for poll in poller.history for found in poll["findings"]] == []


def test_soft_roce_has_a_gid_index_and_may_go_down_and_away(guest):
    judge = Judge(guest)
    guest.run("ip link add s0 up type veth peer name s1 && rdma link add soft type rxe netdev s0")
    try:
        guest.run("ip link set s1 up")
        eventually(
            lambda: judge() == set() and judge.report.port("soft")["state"] == "ACTIVE", "up"
        )
        assert judge.report.port("rxe0")["gauges"]["gid_index"] == 1
        assert "gid_index" not in judge.report.port("soft")["gauges"]
        guest.run("ip link set s0 down")
        assert judge() == set()
    finally:
        guest.run("rdma link delete soft; ip link delete s0")
    assert judge() == set()


def test_representors_virtual_functions_and_planes_raise_nothing(guest, standins):
    vf = Roce("vf", "vf0", address="0000:04:00.2", physfn="sw")
    standins.add(Switchdev("sw"), vf, Multiplane("xdr"))
    judge = Judge(guest, "-x", "rxe0")
    eventually(lambda: judge() == set() and judge.report.port("vf")["state"] == "ACTIVE", "vf0")
    assert judge("--expect", 2) == set()
    assert judge.report["system"]["gauges"]["ports_active"] == 2

    standins.ip("link set pf0vf0 down", "link set vf0 down")
    standins.do(f"smi0:2 state {DOWN}")
    assert judge() == set()
    standins.do("vf remove")
    assert judge() == set()
    standins.ip("link set p0 carrier off")
    assert judge() == {"critical down sw:4"}


def test_a_bond_that_loses_a_member_is_a_warning_unless_its_speed_is_expected(guest, standins):
    standins.add_bond()
    judge = Judge(guest, "-x", "rxe0")
    eventually(lambda: judge.run("--expect", "1x400G").status == 0, "both members")
    assert judge() == set()
    standins.set_member("p1", up=False)
    assert judge() == {"warning bond mlx5_bond_0:1"}
    assert "critical slow mlx5_bond_0:1" in judge("--expect", "1x400G")


@pytest.mark.kernel("6.12")
def test_single_runs_judge_the_pauses_and_errors_of_roce(guest, standins):
    long_ago = {"tx_prio5_pause_duration": 90 * 10**9}
    for n in 1, 2, 3:
        standins.add(Roce(f"r{n}", f"eth{n}r", address=f"0000:0{n}:00.0", ethtool=long_ago))
    standins.do("r1:1 rate rx_prio3_pause_duration 900000")
    standins.do("r1:1 rate tx_prio3_pause_duration 200000")
    standins.do("r2:1 rate tx_prio3_pause_duration 900000")
    judge = Judge(guest, "-x", "rxe0")
    eventually(lambda: judge.run("-f", "json", "--expect", 3).status == 0, "the links")
    standins.do("r3:1 ethtool rx_crc_errors_phy 900")
    eventually(lambda: judge() == {"warning pause r2:1", "warning link_errors r3:1"}, "a second")
    standins.do("r3:1 ethtool rx_pcs_symbol_err_phy 200")
    assert judge() == {"warning pause r2:1", "critical link_errors r3:1"}
    assert judge.report.port("r1")["gauges"]["rx_paused_percent"] > 50


@pytest.mark.kernel("6.12")
def test_a_finding_names_the_job_on_the_adapter(guest, hook0):
    """Soft-RoCE is judged as hardware would be while the file that gives it away is hidden."""
    Verbs(guest, "open hook0", "qp 1", under=in_job(guest, 4711, "nobody"))
    script = """
        device=/sys/class/infiniband/hook0
        mkdir /run/real; mount --bind $device/ /run/real; mount -t tmpfs none $device/
        ln -s /run/real/ports $device/ports
        "$@" || :; umount /run/real; rmdir /run/real
    """
    options = ["--health", "-d", "hook0", "--expect", "1x800G", "--deadline", 30]
    result = rdmastat(guest, *options, under=["unshare", "--mount", "sh", "-ec", script, "sh"])
    assert result.stdout.splitlines()[1].endswith("; jobs on it: 4711")


def stuck(standins):
    return standins.tallies()["sick"]["waiting"]


@pytest.fixture
def sick(standins):
    standins.add(Adapter("sick", hw={"tx_bytes": 1}), Adapter("well", hw={"tx_bytes": 1}))
    standins.do("sick hang all")


def test_repeated_verdicts_leave_one_process_stuck_and_notice_the_cure(guest, standins, sick):
    judge = Judge(guest, "--deadline", 3)
    for _ in range(4):
        assert judge() == {"critical unresponsive sick"}
        assert judge.report.port("well")["gauges"]["health"] == 0
        assert stuck(standins) == 1

    standins.do("sick hang none")
    eventually(lambda: judge() == set(), "the verdict to be fine")


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_script_that_waits_for_a_single_report_goes_on(guest, standins, sick, format):
    result = guest.run(f'text=$({RDMASTAT} -f {format} --deadline 3); echo "$? $text"')
    assert result.stdout.startswith("0 ") and "well" in result.stdout
    assert stuck(standins) == 1


@pytest.mark.parametrize("options, status", [([], 1), (["--health"], 3), (["--health=drain"], 2)])
def test_so_does_one_that_stops_it(guest, standins, sick, options, status):
    waiting = guest.start([RDMASTAT, "--deadline", 600, *options])
    eventually(lambda: stuck(standins), "a thread to hang")
    result = waiting.stop()
    assert (result.status, result.stdout) == (status, "")
    assert stuck(standins) == 1


@pytest.mark.kernel("6.12")
def test_a_full_disk_keeps_the_record_and_a_critical_verdict(guest, standins):
    standins.add(Adapter("a0"))
    guest.run("mkdir /run/small && mount -t tmpfs -o size=64k none /run/small")
    try:
        options = "--health", "--since", "/run/small/since", "--deadline", 30
        rdmastat(guest, *options)
        guest.run("cat /dev/zero > /run/small/rest", check=False)
        unwritten = rdmastat(guest, *options, check=False)
        assert unwritten.status == 3 and "No space left on device" in unwritten.stdout
        standins.do("a0 remove")
        assert rdmastat(guest, *options, check=False).stdout.startswith("RDMA CRITICAL: a0 missing")
        assert guest.run(["ls", "/run/small"]).stdout.split() == ["rest", "since"]
    finally:
        guest.run("umount /run/small && rmdir /run/small")


@pytest.mark.kernel("6.12")
def test_any_user_gets_a_verdict_and_another_user_s_record_is_refused(guest, standins):
    standins.add(Adapter("a0"))
    options = "--since", "/dev/shm/since"
    try:
        report(guest, *options, user="nobody")
        standins.do(f"a0:1 state {DOWN}")
        assert findings(report(guest, *options, user="nobody")) == {"critical down a0:1"}
        refused = rdmastat(guest, "--health", *options, check=False)
        assert refused.status == 3 and "belongs to another user" in refused.stderr
    finally:
        guest.run(["rm", "/dev/shm/since"])
