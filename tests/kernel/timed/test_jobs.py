"""What jobs do between two polls: come, go, wrap their sequence numbers, and fail."""

import pytest

from support.either import both_front_ends, group
from support.owners import ConnectedPair, Verbs, in_job
from support.scripts import end, job, logged, play, queries, send

pytestmark = pytest.mark.kernel("6.12")

PSN_RANGE = 1 << 24


def count(device, counter, amount):
    return f"echo 0 {counter} {amount} > {device.folder}/count"


def series(polls, name, metric):
    return [group(poll, "name", name).get(metric) for poll in polls]


@both_front_ends
def test_a_job_gets_its_first_and_its_last_interval(guest, hook0, front_end):
    script = f"""
        sleep 1; {send(hook0, 7)}
        sleep 5; {job("train", 1)}
        {send(hook0, 1000)}
        sleep 5; {send(hook0, 20_000)}
        sleep 5; {send(hook0, 300_000)}; {end("$train")}
        sleep 5; {send(hook0, 5)}
        sleep 10
    """

    _, polls, _ = play(front_end, guest, script, interval=5, group_by="name", deadline=0.5)

    exclusive = series(polls[:6], "train", "exclusive_tx_bytes")
    assert exclusive == [None, None, 1000, 21_000, 321_000, None]
    assert series(polls[:6], "train", "shared_tx_bytes") == [None, None, 0, 0, 0, None]


@pytest.fixture
def lqpns(guest, hook0):
    """Of the programs "one" and "two", which have a QP each."""
    return [
        Verbs(guest, f"name {name.hex()}", "open hook0").do("qp 1 rts") for name in (b"one", b"two")
    ]


def watch_shares(front_end, guest, script):
    return play(front_end, guest, script, group_by="name", deadline=0.5, packet_shares="")[1:]


@both_front_ends
def test_wraps_resends_and_resets_give_no_figure_rather_than_a_wrong_one(
    guest, hook0, lqpns, front_end
):
    # The port's packets, the steps of the two QPs' numbers, and then the two counts.
    steps = [
        (1000, 600, 0, (600, 0)),
        (1000, 0, 900, (600, 900)),
        (16_000_000, 15_900_000, 0, (15_900_600, 900)),  # through 0, but not all the way round
        (PSN_RANGE + 100, PSN_RANGE + 5, 0, (None, None)),
        (0, 0, 0, (0, 0)),
        (100, 50, 0, (50, 0)),
        (100, -20, 10, (None, 10)),  # it starts to resend
        (100, 15, 0, (None, 10)),
        (100, 15, 0, (None, 10)),
        (100, 5, 0, (0, 10)),
        (100, 5, 0, (5, 10)),
        (100, 5_000_000, 1, (None, 11)),  # it was reset
        (0, 0, 0, (0, 11)),
    ]
    script = "sleep 2.4\n" + "".join(
        f"{hook0.shift_psns(lqpns[0], one)}; {hook0.shift_psns(lqpns[1], two)}\n"
        f"{count(hook0, 'sent_pkts', port)}; sleep 1\n"
        for port, one, two, _ in steps
    )

    polls, _ = watch_shares(front_end, guest, script + "sleep 2")

    counts = list(zip(series(polls, "one", "sq_pkts"), series(polls, "two", "sq_pkts")))
    assert counts[: 3 + len(steps)] == [(None, None)] * 3 + [step[-1] for step in steps]
    assert series(polls, "one", "packet_share_percent")[3:5] == [60, 0]
    assert series(polls, "two", "packet_share_percent")[3:5] == [0, 90]


@both_front_ends
def test_at_rates_that_wrap_the_share_comes_from_a_short_window(guest, hook0, lqpns, front_end):
    for lqpn, rate in zip(lqpns, (30_000_000, 10_000_000)):
        guest.run(hook0.shift_psns(lqpn, rate=rate))

    polls, _ = watch_shares(front_end, guest, "sleep 6.5")

    for name, share in ("one", 75), ("two", 25):
        assert set(series(polls, name, "sq_pkts")) == {None}
        assert series(polls[1:6], name, "packet_share_percent") == [pytest.approx(share, abs=1)] * 5


def test_numbers_that_stand_still_give_nothing(guest, hook0, lqpns):
    hook0.set(still_psns=1)
    guest.run(hook0.shift_psns(lqpns[0], rate=1000))

    polls, _ = watch_shares("poller", guest, "sleep 5.5")

    assert polls[-1]["rdma-hook0-1/derive-tx_pkts"] > 5000 and group(polls[-1], "name", "one")["qp"]
    for metric in "sq_pkts", "rq_pkts", "packet_share_percent", "idle_seconds":
        assert set(series(polls, "one", metric) + series(polls, "two", metric)) == {None}


@pytest.mark.parametrize("rate", [1000, 30_000_000])
def test_a_job_that_hangs_beside_a_busy_one_is_idle(guest, hook0, lqpns, rate):
    guest.run(hook0.shift_psns(lqpns[0], rate=rate))

    polls, _ = watch_shares("poller", guest, "sleep 6.5")

    assert series(polls[1:6], "one", "idle_seconds") == [0] * 5
    assert series(polls[1:6], "two", "idle_seconds") == pytest.approx([1, 2, 3, 4, 5], abs=0.05)


def test_only_a_device_that_moves_packets_is_dumped_and_for_5_percent_of_the_time(
    guest, hook0, lqpns
):
    query_seconds, qps = 0.1, 3
    hook0.set(query_ms=100)
    script = f"""
        sleep 10.5; look settled {queries(hook0)}
        sleep 20; look quiet {queries(hook0)}
        {hook0.shift_psns(lqpns[0], rate=1000)}
        sleep 120; look busy {queries(hook0)}
    """

    _, polls, looks = play(
        "poller", guest, script, group_by="name", packet_shares="", qp_interval=3600, deadline=0.5
    )

    assert looks["quiet"].number == looks["settled"].number
    busy_queries = looks["busy"].number - looks["quiet"].number
    assert 0.03 * 120 < busy_queries * query_seconds <= 0.05 * 120 + qps * query_seconds
    # Between two dumps the count is absent, so that it shows neither a lull nor a spike.
    counts = [
        (poll.time, total)
        for poll, total in zip(polls, series(polls, "one", "sq_pkts"))
        if total is not None
    ]
    assert len(counts) == pytest.approx(busy_queries / qps, abs=1)  # the last may be under way
    for (time, total), (later_time, later_total) in zip(counts, counts[1:]):
        assert (later_total - total) / (later_time - time) == pytest.approx(1000, rel=0.02)


@both_front_ends
def test_a_job_that_has_exited_is_named_and_a_storm_is_told_once(guest, hook0, front_end):
    pair = ConnectedPair(guest, under=in_job(guest, 4711, "nobody"))
    Verbs(guest, "open hook0", "qp 1 rts", under=in_job(guest, 4700, "daemon"))
    fail = count(hook0, "retry_exceeded_err", 1)
    script = f"""
        sleep 11; {fail}; {end(pair.process.pid)}
        for n in $(seq 40); do sleep 7; {fail}; done
        sleep 70; {fail}; {fail}; sleep 12
    """

    watcher, _, _ = play(front_end, guest, script, interval=5, group_by="name", deadline=0.5)

    assert [line.partition("hook0:1: ")[2] for line in logged(watcher, "retries_exceeded +")] == [
        "retries_exceeded +1; on it: job 4711 of nobody (gone), job 4700 of daemon; "
        f"QPs in error: 0; peers: {ConnectedPair.SERVER}, {ConnectedPair.CLIENT}",
        "retries_exceeded +2; on it: job 4700 of daemon; QPs in error: 0",
    ]
