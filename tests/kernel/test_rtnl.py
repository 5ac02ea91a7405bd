"""Another program's hold on the RTNL lock is told from an adapter that hangs."""

from support.product import rdmastat
from support.standin import Bnxt, InfiniBand

CRITICAL = 2


def health(guest, *options):
    return rdmastat(guest, "--health", "--debug", "--deadline", 2, *options, check=False)


def waiting(result):
    return {
        line.split(": ")[2]
        for line in result.stderr.splitlines()
        if "ports waits for the RTNL" in line
    }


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
