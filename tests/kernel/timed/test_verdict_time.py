"""How long a verdict takes, on a clock that the host's load can't bend."""

import pytest

from support.product import RDMASTAT
from support.scripts import tell
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.12")


@pytest.mark.parametrize("hung", [1, 8])
def test_a_verdict_comes_within_3_s_beside_hung_adapters(guest, standins, hung):
    names = [f"a{i}" for i in range(8)]
    standins.add(*(Adapter(name, hw={"tx_bytes": 1}, pma={}) for name in names))
    guest.run(tell(names[:hung], "hang all"))
    script = f"""
        cd "$(mktemp -d)"
        for run in first second; do
            read began rest < /proc/uptime
            text=$('{RDMASTAT}' --health=drain --since since 2> errors); status=$?
            read ended rest < /proc/uptime
            echo $began $ended $status $text >> verdicts
        done
        cat verdicts
    """

    lines = guest.run(script).stdout.splitlines()

    assert len(lines) == 2
    for began, ended, verdict in (line.split(maxsplit=2) for line in lines):
        assert float(ended) - float(began) < 3
        assert verdict.startswith("1 RDMA CRITICAL: a0 not responding")
        assert verdict.count("critical unresponsive") == hung
    assert sum(tally["waiting"] for tally in standins.tallies().values()) == hung
