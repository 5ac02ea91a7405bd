"""Owners are current and keep their traffic, however slowly or badly their lists come."""

import json
import re

import pytest

from support.either import both_front_ends, by_key, group, has
from support.kernel import build_program
from support.netlink_faults import DEVICE_LIST, PD_LIST
from support.owners import Verbs
from support.product import RDMASTAT, Report, report
from support.scenario import Scenario
from support.scripts import end, job, logged, play, queries, send

pytestmark = pytest.mark.kernel("6.12")

MEMORY = {"resident_bytes", "virtual_bytes", "pinned_bytes", "memlock_percent"}


def named(guest, name, qps, **options):
    return Verbs(guest, f"name {name.encode().hex()}", "open hook0", f"qp {qps}", **options)


def jobs(poll):
    return by_key(poll, "name", "pd").keys() - {"_kernel"}


def sending(device, seconds):
    """1,000 bytes in each second."""
    return f"for second in $(seq {seconds}); do {send(device, 1000)}; sleep 1; done"


def assert_has_all_bytes(polls, name, total):
    sent = [poll["rdma-hook0-1/derive-tx_bytes"] for poll in polls]
    assert [group(poll, "name", name).get("exclusive_tx_bytes") for poll in polls] == sent
    assert sent[-1] == total


@both_front_ends
@pytest.mark.parametrize("after", [1, 16], ids=["during-a-dump", "between-dumps"])
def test_the_next_poll_shows_a_change_of_jobs_though_a_dump_takes_10_s(
    guest, hook0, front_end, after
):
    old = named(guest, "old", 9)
    hook0.set(query_ms=1000)
    script = f"""
        sleep {after}; {end(old.pid)}
        {job("new", 9)}
        look replaced; sleep 280
    """

    _, polls, looks = play(front_end, guest, script, interval=5, group_by="name", deadline=0.5)

    replaced = looks["replaced"].polls
    assert [jobs(poll) for poll in polls[replaced:]] == [{"new"}] * (len(polls) - replaced)
    assert jobs(polls[replaced - 1]) == {"old"}
    new = [group(poll, "name", "new") for poll in polls[replaced:]]
    assert all(has(readings, pd=1, processes=1) for readings in new)
    assert "qp" not in new[0] and new[-1]["qp"] == 9
    assert {readings.get("qp") for readings in new} == {None, 9}


@both_front_ends
def test_a_sole_job_whose_helpers_come_and_go_gets_all_its_bytes(guest, hook0, front_end):
    named(guest, "train", 9)
    hook0.set(query_ms=65)
    script = f"""
        sleep 2.6
        for n in 1 2 3 4; do
            {job("train", 1)}
            {sending(hook0, 3)}
            {end("$train")}
            {sending(hook0, 2)}
        done
        sleep 2
    """

    _, polls, _ = play(front_end, guest, script, group_by="name", deadline=0.5)

    assert_has_all_bytes(polls[2:], "train", 20_000)
    assert {group(poll, "name", "train")["processes"] for poll in polls[2:]} == {1, 2}


@both_front_ends
def test_a_process_that_only_opens_the_device_changes_nothing(guest, hook0, front_end):
    program = build_program("bare_context", "-libverbs")
    named(guest, "train", 9)
    hook0.set(query_ms=200)
    script = f"""
        sleep 4.6; look before {queries(hook0)}
        '{program}' hook0 4 &
        {sending(hook0, 7)}
        sleep 2; look after {queries(hook0)}
    """

    _, polls, looks = play(front_end, guest, script, group_by="name", deadline=0.5)

    assert looks["after"].number == looks["before"].number
    assert {poll["rdma_device-hook0/gauge-ctx"] for poll in polls} == {1, 2}
    assert_has_all_bytes(polls[4:], "train", 7000)
    assert all(jobs(poll) == {"train"} for poll in polls[4:])
    assert all(group(poll, "name", "train")["qp"] == 9 for poll in polls[4:])


@both_front_ends
def test_owners_expire_while_the_pd_list_keeps_failing(guest, hook0, netlink, front_end):
    dying, _ = named(guest, "dying", 1), named(guest, "living", 1)
    script = f"""
        sleep 30; touch {netlink.file("fail", PD_LIST)}
        sleep 40; {end(dying.pid)}
        sleep 360
    """

    watcher, polls, _ = play(
        front_end, guest, script, interval=20, under=netlink.under, group_by="name", deadline=2
    )

    # The last good list is that of the second poll, and 15 polls are five minutes.
    shown = [jobs(poll) for poll in polls]
    assert shown[:16] == [{"dying", "living"}] * 4 + [{"living"}] * 12
    assert shown[18:21] == [set()] * 3
    assert len(logged(watcher, "hook0")) == 1


@both_front_ends
def test_the_last_device_list_stands_when_one_fails(guest, hook0, netlink, front_end):
    hook0.bind_sets_by_pid()
    owner = Verbs(guest, "open hook0", "qp 1 init")
    fault = netlink.file("fail-once", DEVICE_LIST)
    script = f"""
        sleep 1.6; echo {owner.pid} completer_retry_err 5 > {hook0.folder}/count
        {sending(hook0, 2)}; touch {fault}; {sending(hook0, 4)}; sleep 1
    """

    _, polls, _ = play(front_end, guest, script, under=netlink.under, group_by="name", deadline=0.5)

    assert guest.run(["test", "-e", fault], check=False).status, "no list has failed"
    assert_has_all_bytes(polls[1:], "verbs", 6000)
    assert all(has(group(poll, "name", "verbs"), qp=1, retransmits=5) for poll in polls[2:])


def test_the_table_shows_a_job_whose_qps_are_still_being_counted(guest, hook0):
    owner = named(guest, "train", 9)
    hook0.set(query_ms=1000)

    output = Scenario(guest, "sleep 13.7").start([RDMASTAT, 1]).wait().stdout

    pages = re.split(r"^\d{4}-\d\d-\d\d .*", output, flags=re.M)[1:]
    assert len(pages) >= 12
    assert all(re.search(rf"^ *{owner.pid} +train ", page, re.M) for page in pages)
    assert all("still being counted" in page for page in pages[:8])
    assert "still being counted" not in pages[-1]


def test_a_single_report_waits_for_a_slow_dump(guest, hook0):
    owner = Verbs(guest, "open hook0", "qp 4")
    hook0.set(query_ms=200)

    assert report(guest, "--deadline", 0.5).process(owner.pid)["gauges"]["qp"] == 4


def hang(pid, file):
    """From the fourth poll to the eighth, whoever opens that file of the process waits."""
    return f"""
        rm -f /run/stuck; mkfifo /run/stuck
        sleep 2.7; mount --bind /run/stuck /proc/{pid}/{file}
        sleep 5; umount -l /proc/{pid}/{file}; : <> /run/stuck
        sleep 5
    """


@pytest.fixture
def three_owners(guest, hook0):
    # Root's memlock limit does not count, so it would not be read.
    return {name: named(guest, name, 1, user="nobody").pid for name in ("first", "stuck", "last")}


@pytest.mark.parametrize(
    "front_end, file", [("poller", "limits"), ("poller", "cgroup"), ("plugin", "status")]
)
def test_a_hung_proc_file_costs_only_its_owners_memory(guest, three_owners, front_end, file):
    script = hang(three_owners["stuck"], file)

    _, polls, _ = play(front_end, guest, script, group_by=["name", "job"], deadline=0.5)

    def with_memory(poll):
        return {name for name in three_owners if MEMORY <= group(poll, "name", name).keys()}

    assert [with_memory(poll) for poll in polls[3:8]] == [{"first", "last"}] * 5
    assert with_memory(polls[2]) == with_memory(polls[-1]) == three_owners.keys()
    for poll in polls[3:8]:
        assert not MEMORY & group(poll, "name", "stuck").keys()
        assert by_key(poll, "name", "qp") == dict.fromkeys([*three_owners, "_kernel"], 1)


def test_a_hung_command_line_costs_only_itself(guest, three_owners):
    scenario = Scenario(guest, hang(three_owners["stuck"], "cmdline"))

    output = scenario.start([RDMASTAT, "-f", "json", 1]).wait().stdout

    reports = [Report(json.loads(line)) for line in output.splitlines()]
    assert len(reports) >= 12
    for name, pid in three_owners.items():
        processes = [each.process(pid) for each in reports[1:]]
        assert all(MEMORY <= process["gauges"].keys() for process in processes), name
        unharmed = processes[-1:] if name == "stuck" else processes
        assert {process.get("cmdline") for process in unharmed} == {"verbs"}, name
