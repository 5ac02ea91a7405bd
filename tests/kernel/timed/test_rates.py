"""Rates stay true in every receiver, when an adapter turns slow and when names change hands."""

from itertools import groupby

import pytest

from support.owners import Verbs
from support.scenario import Scenario
from support.scripts import send
from support.standin import Adapter
from support.tracks import derived_rates, follow, rates, told_rates

pytestmark = pytest.mark.kernel("6.12")

GB = 10**9
MILLION = 10**6
with_rates = pytest.mark.parametrize(
    "receiver", ["plugin", "StoreRates", "putval", "influx", "graphite", "json"]
)


def assert_steady(found, rate, least):
    assert len(found) >= least
    assert found == pytest.approx([rate] * len(found), rel=0.03)


def hold(name, kind):
    """In each of the next two polls, the first command of that kind takes 350 ms."""
    return f"""
        for n in 1 2; do
            echo {name} hang {kind} > /proc/standin
            until grep -q 'waiting=[1-9]' /proc/standin; do sleep 0.02; done
            sleep 0.34; echo {name} hang none > /proc/standin; sleep 0.6
        done
        sleep 0.9
    """


@with_rates
def test_one_slow_command_bends_no_rate(guest, standins, receiver):
    standins.add(
        Adapter("slow", hw={"tx_bytes": 0}),
        Adapter("pausing", hw={"tx_bytes": 0}, ethtool={"rx_pause_ctrl_phy": 0}),
        Adapter("prompt", hw={"tx_bytes": 0}),
    )
    names = "slow", "pausing", "prompt"
    standins.do(*(f"{name}:1 rate tx_bytes {GB}" for name in names))
    standins.do(f"pausing:1 rate rx_pause_ctrl_phy {MILLION}")
    script = f"sleep 1.8; {hold('slow', 'hw')} {hold('pausing', 'pause')} sleep 0.7"

    tracks = follow(receiver, Scenario(guest, script))

    assert_steady(rates(tracks["pausing", "rx_pause"]), MILLION, least=7)
    for name in names:
        assert_steady(rates(tracks[name, "tx_bytes"]), GB, least=7)
    if receiver == "json":
        for name in "slow", "prompt":
            assert_steady(derived_rates(tracks[name, "tx_bytes"]), GB, least=7)


@with_rates
def test_many_slow_commands_bend_no_rate(guest, standins, receiver):
    """Each standard counter is a command of its own, so they are read up to 350 ms apart."""
    paces = {"port_xmit_data": GB // 4, "port_rcv_data": GB // 4, "rx_pause_ctrl_phy": MILLION}
    plain = "out_of_buffer", "port_xmit_wait", "port_rcv_packets", "unicast_xmit_packets"
    paces |= dict.fromkeys(plain, MILLION)
    standins.add(
        Adapter("slow", hw={"out_of_buffer": 0}, pma={}, ethtool={"rx_pause_ctrl_phy": 0}),
        Adapter("prompt", hw={"tx_bytes": 0}),
    )
    standins.do(*(f"slow:1 rate {name} {pace}" for name, pace in paces.items()))
    standins.do(f"prompt:1 rate tx_bytes {GB}")
    script = """
        sleep 1.7; echo slow delay 15 > /proc/standin
        sleep 2; echo slow delay 0 > /proc/standin
        sleep 2
    """

    tracks = follow(receiver, Scenario(guest, script))

    for key in ("slow", "tx_bytes"), ("slow", "rx_bytes"), ("prompt", "tx_bytes"):
        assert_steady(rates(tracks[key]), GB, least=5)
    for counter in *plain, "rx_pause":
        assert_steady(rates(tracks["slow", counter]), MILLION, least=5)


@pytest.mark.parametrize("receiver", ["plugin", "influx", "json"])
def test_a_slow_port_bends_no_rate_of_its_sole_job(guest, hook0, netlink, receiver):
    Verbs(guest, "open hook0", "qp 1")
    slow = netlink.file("slow-counters")
    # Nobody writes to the pipe, so `read` waits its 4 ms, without the cost of a new process.
    script = f"""
        rm -f /run/tick; mkfifo /run/tick
        while :; do {send(hook0, 4 * MILLION)}; read -t 0.004 nothing; done <> /run/tick >&- 2>&- &
        sleep 3.7; touch {slow}; sleep 2; rm {slow}; sleep 2
    """

    tracks = follow(receiver, Scenario(guest, script, netlink.under))

    true_rate = rates(tracks["hook0", "tx_bytes"])[1]
    assert true_rate == pytest.approx(GB, rel=0.25)
    assert_steady(rates(tracks["verbs", "exclusive_tx_bytes"])[1:], true_rate, least=5)


COUNTERS = "tx_bytes", "rx_pause", "submitted_cmds"
FEW, MANY, STEP = 1000, 2 * 10**14, 7
# The total of each name's first adapter, and that of its second.
TOTALS = {
    f"{how}{i}": pair
    for how in ("swapped", "replaced", "returned")
    for i, pair in enumerate([(FEW, MANY), (MANY, FEW)])
}


def adapter(name, total):
    return Adapter(
        name,
        hw={"tx_bytes": total},
        ethtool={"rx_pause_ctrl_phy": total},
        device_hw={"submitted_cmds": total},
    )


def standin_commands(commands):
    return "printf '%s\\n' " + " ".join(f"'{command}'" for command in commands) + " > /proc/standin"


def follow_names_that_change_hands(guest, standins, receiver):
    """Two adapters swap, two are replaced between polls, and two more after some polls.

    No counter moves but by STEP, once, some polls later.
    """

    def second_adapters(how):
        names = [name for name in TOTALS if name.startswith(how)]
        return standin_commands(c for n in names for c in adapter(n, TOTALS[n][1]).commands())

    def steps():
        # A stand-in answers to the name that it was made with.
        for name, (first, second) in TOTALS.items():
            total = STEP + (first if name.startswith("swapped") else second)
            yield f"{name}:1 hw tx_bytes {total}"
            yield f"{name}:1 ethtool rx_pause_ctrl_phy {total}"
            yield f"{name} hw submitted_cmds {total}"

    standins.add(*(adapter(name, first) for name, (first, _) in TOTALS.items()))
    script = f"""
        sleep 2.5; kill -STOP $pid
        rdma dev set swapped0 name spare
        rdma dev set swapped1 name swapped0
        rdma dev set spare name swapped1
        {standin_commands(f"{name} remove" for name in TOTALS if name.startswith("re"))}
        {second_adapters("replaced")}
        kill -CONT $pid; sleep 3.5
        {second_adapters("returned")}
        sleep 3
        {standin_commands(steps())}
        sleep 2
    """
    tracks = follow(receiver, Scenario(guest, script), COUNTERS)
    return {(name, counter): tracks[name, counter] for name in TOTALS for counter in COUNTERS}


def totals(tracks):
    """Without repetitions."""
    return {key: [t for t, _ in groupby(p.total for p in track)] for key, track in tracks.items()}


@pytest.mark.parametrize("receiver", ["plugin", "putval", "influx", "prometheus"])
def test_a_names_totals_go_on_when_it_passes_to_another_adapter(guest, standins, receiver):
    tracks = follow_names_that_change_hands(guest, standins, receiver)

    wanted = {name: [first, first + STEP] for name, (first, _) in TOTALS.items()}
    assert totals(tracks) == {key: wanted[key[0]] for key in tracks}


@pytest.mark.parametrize("receiver", ["StoreRates", "graphite", "json", "table"])
def test_a_name_that_passes_to_another_adapter_gives_no_spike(guest, standins, receiver):
    tracks = follow_names_that_change_hands(guest, standins, receiver)

    for key, track in tracks.items():
        assert [rate for rate in told_rates(track) if rate] == pytest.approx([STEP], rel=0.1), key
    if receiver in ("json", "table"):
        kernels = {name: [first, second, second + STEP] for name, (first, second) in TOTALS.items()}
        assert totals(tracks) == {key: kernels[key[0]] for key in tracks}
