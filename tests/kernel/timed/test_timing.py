"""Promises about time: deadlines, bursts and the spacing of dumps.

They run as scenarios, on a clock that the host's load can't bend.
"""

import re

import pytest

from support.either import both_front_ends, by_key, group
from support.owners import Verbs
from support.scripts import job, play, queries, tell
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.12")

GB = 10**9
SICK = [f"a{i}" for i in range(16)]
WELL = [f"b{i}" for i in range(4)]


def answering(poll):
    return {name for name in SICK + WELL if f"rdma-{name}-1/derive-tx_bytes" in poll}


def responding(poll):
    return {name for name in SICK + WELL if poll[f"rdma_device-{name}/gauge-responding"]}


def gaps(polls):
    return [later.time - poll.time for poll, later in zip(polls, polls[1:])]


@both_front_ends
@pytest.mark.parametrize("when", ["at start-up", "later"])
def test_16_adapters_hung_for_a_minute_cost_only_their_own_readings(
    guest, standins, front_end, when
):
    standins.add(*(Adapter(name, hw={"tx_bytes": 1}) for name in SICK + WELL))
    well_polls = 2 if when == "later" else 0
    if when == "later":
        begin = f"sleep 3.9; {tell(SICK, 'hang all')}; sleep 0.1"
    else:
        begin = ""
        guest.run(tell(SICK, "hang all"))
    script = f"""{begin}
        sleep 0.6; look deadline
        sleep 10; look early
        sleep 50; look late
        {tell(SICK, "hang none")}
        sleep 8
    """

    watcher, polls, looks = play(front_end, guest, script, interval=2, deadline=0.5)

    assert looks["deadline"].polls == well_polls + 1
    hung = polls[well_polls : looks["late"].polls]
    assert len(hung) == 31
    assert all(answering(poll) == responding(poll) == set(WELL) for poll in hung)
    for poll in polls[:well_polls] + polls[-2:]:
        assert answering(poll) == responding(poll) == set(SICK + WELL)
    assert looks["late"].threads <= looks["early"].threads
    for name in SICK + WELL:
        if front_end == "plugin":
            told = [n.severity for n in watcher.notifications if n.plugin_instance == name]
            assert told == ["FAILURE", "OKAY"] * (name in SICK)
        else:
            told = re.findall(f": {name}(?::| is) ([a-z ]+)", watcher.process.stderr.text)
            assert told == ["not responding", "responding again"] * (name in SICK)


@both_front_ends
def test_an_adapter_that_takes_200_ms_a_command_stretches_no_poll(guest, standins, front_end):
    standins.add(*(Adapter(name, hw={"tx_bytes": 1}, pma={}) for name in ["a0", *WELL]))
    standins.do("a0 delay 200")

    _, polls, looks = play(front_end, guest, "sleep 0.6; look first; sleep 12", deadline=0.5)

    assert looks["first"].polls == 1
    assert len(polls) >= 12
    assert gaps(polls) == pytest.approx([1] * (len(polls) - 1), abs=0.05)
    assert all(answering(poll) >= set(WELL) for poll in polls)
    assert not any(poll["rdma_device-a0/gauge-responding"] for poll in polls)


@both_front_ends
@pytest.mark.parametrize("peak_interval", ["10ms", "100ms"])
def test_a_200_ms_burst_shows_at_its_true_rate(guest, standins, front_end, peak_interval):
    standins.add(Adapter("b0", hw={"tx_bytes": 0, "rx_bytes": 0}), Adapter("b1", pma={}))
    standins.do("b0:1 rate rx_bytes 1000000")
    # The standard counter counts words of four bytes.
    script = f"""
        sleep 4.73
        echo b0:1 burst tx_bytes {5 * GB} 0 200 0 > /proc/standin
        echo b1:1 burst port_rcv_data {GB} 0 200 0 > /proc/standin
        sleep 8
    """

    _, polls, _ = play(front_end, guest, script, interval=2, peak_interval=peak_interval)

    def peaks(port, way):
        return [poll[f"rdma_port-{port}-1/gauge-{way}_peak_bps"] for poll in polls[2:6]]

    assert peaks("b0", "tx") == pytest.approx([0, 40 * GB, 0, 0], rel=0.15)
    assert peaks("b1", "rx") == pytest.approx([0, 32 * GB, 0, 0], rel=0.15)
    assert peaks("b0", "rx") == pytest.approx([8_000_000] * 4, rel=0.02)
    assert polls[-1]["rdma-collector/derive-dropped_samples"] == 0


def test_peaks_do_not_alias_against_the_cache_of_sysfs(guest, standins):
    standins.add(Adapter("b0", hw={"tx_bytes": 0}))
    standins.do(f"b0:1 rate tx_bytes {GB}")

    _, polls, _ = play(
        "poller", guest, "sleep 3.5", source="sysfs", peak_interval="10ms", metric="tx_peak_bps"
    )

    peaks = [poll["rdma_port-b0-1/gauge-tx_peak_bps"] for poll in polls[1:]]
    assert peaks == pytest.approx([8 * GB] * 3, rel=0.15)


def test_a_sample_costs_two_commands(guest, standins):
    standins.add(Adapter("b0", hw={"x": 0}, pma={}))
    tally = r"$(($(sed 's/^b0//; s/ [a-z_]*=/+/g' /proc/standin)))"
    script = f"sleep 2.05; look before {tally}; sleep 10; look after {tally}"

    _, _, looks = play("poller", guest, script, interval=60, peak_interval="100ms")

    assert looks["after"].number - looks["before"].number == pytest.approx(2 * 100, abs=2)


def test_samples_keep_their_schedule_and_their_own_time_on_a_slow_adapter(guest, standins):
    standins.add(Adapter("b0", hw={"tx_bytes": 0, "rx_bytes": 0}, pma={}))
    standins.do(f"b0:1 rate tx_bytes {GB}")
    tally = r"$(sed 's/.* hw=\([0-9]*\).*/\1/' /proc/standin)"
    script = f"""
        sleep 5; echo b0 delay 30 > /proc/standin
        sleep 10; look before {tally}
        sleep 20; look after {tally}
    """

    _, polls, looks = play(
        "poller", guest, script, interval=10, peak_interval="100ms", metric="tx_peak_bps"
    )

    # A sampler that slept a whole period after each read would take 150.
    assert 196 <= looks["after"].number - looks["before"].number <= 204
    # One that took the time of the tick would see a spike where the delay began.
    peaks = [poll["rdma_port-b0-1/gauge-tx_peak_bps"] for poll in polls[1:]]
    assert peaks == pytest.approx([8 * GB] * 3, rel=0.15)


def test_a_hung_adapter_does_not_stop_the_sampling_of_others(guest, standins):
    standins.add(*(Adapter(name, hw={"tx_bytes": 0}) for name in SICK + WELL))
    standins.do(*(f"{name}:1 burst tx_bytes {GB} 0 200 1000" for name in WELL))
    script = f"sleep 3; {tell(SICK, 'hang all')}; sleep 10; {tell(SICK, 'hang none')}"

    _, polls, _ = play("poller", guest, script, interval=2, peak_interval="50ms", deadline=0.5)

    for poll in polls[3:6]:
        peaks = [poll[f"rdma_port-{name}-1/gauge-tx_peak_bps"] for name in WELL]
        assert peaks == pytest.approx([8 * GB] * len(WELL), rel=0.15)
        assert "rdma_port-a0-1/gauge-tx_peak_bps" not in poll


def test_a_stalled_reader_costs_counted_samples_and_no_memory(guest, standins):
    standins.add(*(Adapter(name, hw={"tx_bytes": 0}) for name in WELL))
    resident = "$(awk '/RssAnon/ { print $2 }' /proc/$pid/status)"
    # The output is a full pipe for as long as the program that empties it stands still.
    script = f"""
        sleep 2; kill -STOP $reader
        sleep 30; look early {resident}
        sleep 30; look late {resident}
        kill -CONT $reader; sleep 3
    """

    _, polls, looks = play("poller", guest, script, interval=0.25, peak_interval="25ms")

    assert looks["late"].polls == looks["early"].polls
    assert looks["late"].number <= looks["early"].number
    dropped = [poll["rdma-collector/derive-dropped_samples"] for poll in polls]
    assert dropped[0] == 0 < dropped[-3] == dropped[-1]
    assert all(answering(poll) == set(WELL) for poll in polls[1:])


@both_front_ends
def test_unchanged_qps_are_queried_only_every_qp_interval(guest, hook0, front_end):
    Verbs(guest, "open hook0", "qp 9")
    script = f"""
        sleep 20.5; look settled {queries(hook0)}
        sleep 15; look resting {queries(hook0)}
        sleep 15; look refreshed {queries(hook0)}
    """

    _, polls, looks = play(front_end, guest, script, group_by="name", qp_interval=40)

    assert looks["resting"].number == looks["settled"].number
    assert looks["refreshed"].number == looks["settled"].number + 10
    resting = polls[looks["settled"].polls : looks["resting"].polls]
    assert all(by_key(poll, "name", "qp")["verbs"] == 9 for poll in resting)
    ages = [poll["rdma_device-hook0/gauge-owners_age_seconds"] for poll in resting]
    assert ages[-1] - ages[0] == pytest.approx(len(resting) - 1, abs=0.1)


@both_front_ends
def test_the_next_poll_shows_a_job_that_replaced_its_twin(guest, hook0, front_end):
    script = f"""
        {job("old", 9)}
        sleep 20; kill -STOP $pid; look before
        kill $old; while [ -e /proc/$old/exe ]; do sleep 0.1; done
        {job("new", 9)}
        kill -CONT $pid; look replaced; sleep 5
    """

    _, polls, looks = play(front_end, guest, script, group_by="name", qp_interval=3600)

    assert by_key(polls[looks["before"].polls - 1], "name", "qp") == {"old": 9, "_kernel": 1}
    assert by_key(polls[looks["before"].polls], "name", "qp") == {"new": 9, "_kernel": 1}


def test_slow_dumps_are_spaced_out_to_a_twentieth_of_the_time(guest, hook0):
    Verbs(guest, "open hook0", "qp 9", "churn 300000")
    hook0.set(query_ms=20)
    script = f"""
        sleep 10; look before {queries(hook0)}
        sleep 100; look after {queries(hook0)}
    """

    _, polls, looks = play("poller", guest, script, group_by="name", qp_interval=1)

    # A sleep of 20 ms lasts up to two ticks of 4 ms longer.
    seconds_in_dumps = (looks["after"].number - looks["before"].number) * 0.02
    assert 2.5 <= seconds_in_dumps <= 5
    assert all(9 <= by_key(poll, "name", "qp")["verbs"] <= 17 for poll in polls[10:])


@pytest.mark.parametrize(
    "interval, query_ms", [(60, 140), (10, 1500)], ids=["past-the-deadline", "past-the-interval"]
)
def test_slow_dumps_cost_a_job_none_of_its_traffic(guest, hook0, interval, query_ms):
    hook0.bind_sets_by_pid()
    owner = Verbs(guest, "open hook0", "qp 9 init")
    script = f"""
        sleep {interval * 1.5}; echo {query_ms} > {hook0.folder}/query_ms
        for n in $(seq 8); do
            echo 0 sent_bytes 1000 > {hook0.folder}/count
            echo {owner.pid} completer_retry_err 1 > {hook0.folder}/count
            sleep {interval}
        done
        sleep {interval}
    """

    _, polls, _ = play("poller", guest, script, interval=interval, group_by="name", deadline=2)

    jobs = [group(poll, "name", "verbs") for poll in polls]
    assert (jobs[-1]["exclusive_tx_bytes"], jobs[-1]["retransmits"]) == (8000, 8)
    sent = [poll["rdma-hook0-1/derive-tx_bytes"] for poll in polls]
    assert [each["exclusive_tx_bytes"] for each in jobs] == sent


def test_a_dump_that_keeps_failing_stands_for_five_minutes(guest, hook0):
    Verbs(guest, "open hook0", "qp 9")
    script = f"sleep 30; echo 1 > {hook0.folder}/fail_from; sleep 400"

    _, polls, _ = play("poller", guest, script, interval=20, group_by="name")

    qps = [group(poll, "name", "verbs").get("qp") for poll in polls]
    assert set(qps[:15]) == {9} and set(qps[18:]) == {None}
    assert group(polls[-1], "name", "verbs")["pd"] == 1


def test_a_dump_that_hangs_is_told_once_and_costs_no_traffic(guest, hook0):
    Verbs(guest, "open hook0", "qp 9")
    script = f"""
        sleep 55; echo 1 > {hook0.folder}/hold_from
        sleep 20; echo 0 sent_bytes 1000 > {hook0.folder}/count
        sleep 100; echo 0 > {hook0.folder}/hold_from
        sleep 30
    """

    watcher, polls, _ = play("poller", guest, script, interval=10, group_by="name", deadline=2)

    appeared, cleared = watcher.process.stderr.text.splitlines()
    assert "hook0" in appeared and "did not end within 30 s" in appeared and "cleared" in cleared
    assert polls[-1]["rdma-hook0-1/derive-tx_bytes"] == 1000
    assert group(polls[-1], "name", "verbs")["exclusive_tx_bytes"] == 1000


def test_group_by_none_queries_no_qp(guest, standins, hook0):
    standins.add(Adapter("b0", hw={"tx_bytes": 0}))
    Verbs(guest, "open hook0", "qp 9")

    _, polls, _ = play("poller", guest, "sleep 3", group_by="none")

    assert polls and not [name for poll in polls for name in poll if "rdma_by_" in name]
    assert hook0.queries == 0
