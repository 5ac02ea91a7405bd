"""Another program's hold on the RTNL lock is told from an adapter that hangs."""

import pytest

from support.product import Poller, rdmastat
from support.standin import Bnxt, InfiniBand, Roce, Switchdev

UNKNOWN, CRITICAL = 3, 2


def health(guest, *options):
    return rdmastat(guest, "--health", "--debug", "--deadline", 2, *options, check=False)


def waiting(result):
    return {
        line.split(": ")[2]
        for line in result.stderr.splitlines()
        if "ports waits for the RTNL" in line
    }


def test_a_held_lock_is_unknown_and_named(guest, standins):
    standins.add(Bnxt("bnxt", "b0"))
    since = "--since", guest.folder() / "since"

    with standins.holding("rtnl"):
        # The second run does not ask again, since the first one's threads still wait.
        results = [health(guest, *since), health(guest, *since)]

    for result in results:
        assert waiting(result) == {"bnxt", "rxe0"}
        assert result.status == UNKNOWN and "RTNL" in result.stdout


def test_soft_roce_alone_is_unknown_too(guest, standins):
    with standins.holding("rtnl"):
        result = health(guest)

    assert result.status == UNKNOWN and "rxe0 waits for the RTNL lock" in result.stdout


@pytest.mark.parametrize("card", [Roce("mlx", "p0"), Switchdev("mlx")], ids=["roce", "switchdev"])
def test_a_netdev_s_files_wait_for_the_lock_too(guest, standins, card):
    standins.add(card)

    with standins.holding("rtnl"):
        result = health(guest, "--device", "mlx")

    assert result.status == UNKNOWN and "mlx waits for the RTNL lock" in result.stdout


def test_a_poller_never_calls_the_adapter_unresponsive(guest, standins):
    poller = Poller(guest, "--deadline", 2)
    poller.until(lambda poll: poll["system"]["gauges"]["health"] == 0)

    with standins.holding("rtnl"):
        poller.until(lambda poll: poll["system"]["gauges"]["health"] == UNKNOWN)
    poller.until(lambda poll: poll["system"]["gauges"]["health"] == 0)

    assert all(poll.device("rxe0")["gauges"].get("responding") != 0 for poll in poller.history)
    assert not any(poll["findings"] for poll in poller.history)


def test_an_adapter_that_hangs_meanwhile_stays_critical(guest, standins):
    standins.add(InfiniBand("hung"))
    standins.do("hung hang all")

    with standins.holding("rtnl"):
        result = health(guest)

    assert waiting(result) == {"rxe0"}
    assert result.status == CRITICAL and "hung" in result.stdout.splitlines()[0]


def test_an_adapter_that_hangs_while_it_holds_the_lock_is_critical(guest, standins):
    standins.add(Bnxt("hung", "b0"))
    since = "--since", guest.folder() / "since"
    standins.do("hung hang ethtool")

    health(guest, *since, "--device", "hung")
    result = health(guest, *since)

    assert waiting(result) == {"rxe0"}
    assert result.status == CRITICAL and "hung" in result.stdout.splitlines()[0]
