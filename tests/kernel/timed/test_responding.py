"""An adapter is blamed for its own commands, and never for the collector's queue or shortages."""

import re

import pytest

from support.either import both_front_ends
from support.scripts import logged, play, tell
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.12")

GB = 10**9
DRIVER, STANDARD = {"hw": {"out_of_buffer": 5}}, {"pma": {"port_xmit_data": 100}}


def add_adapters(standins, count, delay_ms):
    """A poll that reads everything costs each of them 24 commands."""
    names = [f"a{i}" for i in range(count)]
    standins.add(*(Adapter(name, **DRIVER, **STANDARD) for name in names))
    standins.do(*(f"{name} delay {delay_ms}" for name in names))
    return names


def responding(polls, name):
    return [poll.get(f"rdma_device-{name}/gauge-responding") for poll in polls]


def reported(polls, name):
    return [f"rdma-{name}-1/derive-tx_bytes" in poll for poll in polls]


def verdicts(front_end, watcher, name=r"\w+"):
    """The severities of the plugin's notifications, or of what the poller says in their place."""
    if front_end == "plugin":
        return [n.severity for n in watcher.notifications if re.fullmatch(name, n.plugin_instance)]
    said = re.findall(
        f": {name}(?::| is) (not responding|responding again)", watcher.process.stderr.text
    )
    return ["FAILURE" if words == "not responding" else "OKAY" for words in said]


def assert_never_blamed(front_end, watcher, polls, names):
    assert [name for name in names if 0 in responding(polls, name)] == []
    assert verdicts(front_end, watcher) == []


@both_front_ends
@pytest.mark.parametrize("when", ["at start-up", "later"])
def test_an_adapter_whose_counters_all_fail_is_not_responding(guest, standins, front_end, when):
    # Its counters, the commands that fail, and whether that leaves it responding.
    cases = {
        "everything": (DRIVER | STANDARD, "all", False),
        "all_counters": (DRIVER | STANDARD, "hw pma pma_ext", False),
        "driver": (DRIVER, "hw", False),
        "standard_and_query": (STANDARD, "all", False),
        "standard": (STANDARD, "pma pma_ext", False),
        # qedr offers the standard counters, and never answers them.
        "qedr": (STANDARD, "pma pma_ext", True),
        "driver_of_both": (DRIVER | STANDARD, "hw", True),
        "standard_of_both": (DRIVER | STANDARD, "pma pma_ext", True),
        "query": (DRIVER, "query", True),
        "no_counters": ({}, "none", True),
    }
    for name, (counters, _, _) in cases.items():
        new, *rest = Adapter(name, **counters).commands()
        standins.do(new, *["qedr function 0000:01:00.0 qede"] * (name == "qedr"), *rest)
    begin = "; ".join(tell([name], f"fail {kinds}") for name, (_, kinds, _) in cases.items())
    if when == "later":
        begin, well = f"sleep 2.7; {begin}", 3
    else:
        # sysfs serves the values of the registration from its cache for a moment.
        guest.run(f"{begin}; sleep 0.1")
        begin, well = "sleep 0.7", 0
    script = f"{begin}; sleep 20; look cured; {tell(cases, 'fail none')}; sleep 5"

    watcher, polls, looks = play(front_end, guest, script, deadline=0.5)

    cured = looks["cured"].polls
    phases = polls[:well], polls[well:cured], polls[cured + 2 :]
    assert {name: [set(responding(phase, name)) for phase in phases] for name in cases} == {
        name: [{1} if well else set(), {int(responds)}, {1}]
        for name, (_, _, responds) in cases.items()
    }
    assert {name: verdicts(front_end, watcher, name) for name in cases} == {
        name: [] if responds else ["FAILURE", "OKAY"] for name, (_, _, responds) in cases.items()
    }


@both_front_ends
def test_a_read_may_outlast_the_deadline_by_a_tenth(guest, standins, front_end):
    within, beyond = add_adapters(standins, 2, delay_ms=0)
    script = f"""
        sleep 2.7; {tell([within], "delay 22")}; {tell([beyond], "delay 26")}
        sleep 8; look cured; {tell([within, beyond], "delay 0")}; sleep 5
    """

    watcher, polls, looks = play(front_end, guest, script, deadline=0.5, slow_interval=1)

    cured = looks["cured"].polls
    assert set(responding(polls[4:cured], beyond)) == {0}
    assert set(responding(polls[:3] + polls[cured + 2 :], beyond)) == {1}
    assert verdicts(front_end, watcher, beyond) == ["FAILURE", "OKAY"]
    assert 0 not in responding(polls, within)
    assert verdicts(front_end, watcher, within) == []
    assert sum(reported(polls[3:cured], within)) >= (cured - 3) // 2


@both_front_ends
def test_128_slow_adapters_take_turns_and_starve_no_prompt_one(guest, standins, front_end):
    slow = add_adapters(standins, 128, delay_ms=10)
    prompt = ["a64x", "z0"]
    standins.add(*(Adapter(name, **DRIVER, **STANDARD) for name in prompt))
    standins.do(*(f"{name}:1 rate port_xmit_data {GB // 4}" for name in slow))

    watcher, polls, _ = play(front_end, guest, "sleep 7.8", deadline=0.5, slow_interval=1)

    assert_never_blamed(front_end, watcher, polls, slow + prompt)
    # It takes a turn of each adapter to learn which are prompt.
    steady = polls[2:]
    assert len(steady) >= 5
    assert [name for name in prompt if not all(reported(steady, name))] == []
    for name in slow:
        turns = reported(steady, name)
        assert all(this or following for this, following in zip(turns, turns[1:])), name
    assert len(logged(watcher, "waited for a thread")) == 1
    if front_end == "plugin":
        for key in (f"rdma-{name}-1/derive-tx_bytes" for name in slow):
            points = [(poll.times[key], poll[key]) for poll in polls if key in poll]
            rates = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in zip(points, points[1:])]
            assert rates == pytest.approx([GB] * len(rates), rel=0.03), key


def test_256_slow_adapters_all_report_in_each_poll_of_10_s(guest, standins):
    names = add_adapters(standins, 256, delay_ms=20)

    watcher, polls, _ = play("poller", guest, "sleep 35", interval=10, deadline=2, slow_interval=10)

    assert_never_blamed("poller", watcher, polls, names)
    assert len(polls) == 4
    assert [name for name in names if not all(reported(polls[2:], name))] == []


def test_adapters_near_the_deadline_do_not_flood_notifications(guest, standins):
    names = add_adapters(standins, 8, delay_ms=19)
    script = f"""
        sleep 0.7
        for n in $(seq 20); do
            {tell(names, "delay 21")}; sleep 1
            {tell(names, "delay 19")}; sleep 2
        done
    """

    watcher, polls, _ = play("plugin", guest, script, deadline=0.5, slow_interval=1)

    assert len(polls) >= 60
    assert len(watcher.notifications) <= 1
    assert all(sum(reported(polls, name)) >= 40 for name in names)


@both_front_ends
def test_threads_stay_while_each_poll_needs_them(guest, standins, front_end):
    names = add_adapters(standins, 32, delay_ms=5)
    # One list in the middle of each poll, and one after it.
    script = """
        : > /run/threads; sleep 3.7
        for n in 1 2 3; do
            idle=$(commands); while [ "$(commands)" = "$idle" ]; do sleep 0.02; done
            sleep 0.07; echo $(ls /proc/$pid/task) >> /run/threads
            sleep 0.7; echo $(ls /proc/$pid/task) >> /run/threads
        done
    """

    _, polls, _ = play(front_end, guest, script, deadline=0.5, slow_interval=1)

    lists = [set(line.split()) for line in guest.run("cat /run/threads").stdout.splitlines()]
    # The first poll reads more than the others, so some of its threads may go. None may come.
    assert len(lists) == 6 and all(len(names) <= len(ids) and ids <= lists[0] for ids in lists)
    assert len(polls) >= 6 and all(all(reported(polls[2:], name)) for name in names)


@pytest.mark.parametrize(
    "front_end, limit",
    [
        ("poller", f"--as={30 << 20}"),
        ("poller", "--nofile=8"),
        ("poller", "--nofile=32"),
        ("plugin", "--nofile=16"),
    ],
)
def test_readings_lost_to_a_shortage_are_told_once(guest, standins, front_end, limit):
    names = add_adapters(standins, 32, delay_ms=5)
    right = {"out_of_buffer": 5, "tx_bytes": 400, "port_xmit_data": 400, "symbol_error": 0}
    wanted = {f"rdma-{n}-1/derive-{k}": value for n in names for k, value in right.items()}
    wanted |= {f"rdma_port-{name}-1/gauge-state": 4 for name in names}
    # The script begins with the first command, which a starved front end may never give.
    first_command = "cat /sys/class/infiniband/a0/ports/1/state > /dev/null"
    under = ["sh", "-c", f'{first_command}; exec prlimit {limit} "$@"', "sh"]

    watcher, polls, _ = play(
        front_end, guest, "sleep 7.7", under=under, deadline=0.5, slow_interval=1
    )

    assert_never_blamed(front_end, watcher, polls, names)
    assert [k for poll in polls for k, value in wanted.items() if poll.get(k, value) != value] == []
    is_whole = len(polls) >= 6 and all(wanted.keys() <= poll.keys() for poll in polls)
    messages = logged(watcher, "out of memory or file descriptors")
    assert len(messages) == 1 or (is_whole and not messages), logged(watcher, "rdma")
