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
    # The clock leaps whenever the guest waits for the host, even to open a file that it has cached.
    # So the program and its libraries run from the guest's memory, and no time zone is loaded.
    libraries = f"$(ldd {RDMASTAT} | grep -o '/[^ ]*')"
    guest.run(f"mkdir /run/timed; cp /bin/busybox {RDMASTAT} {libraries} /run/timed")
    guest.run(tell(names[:hung], "hang all"))
    script = """
        cd /run/timed
        poller() { TZ=: ./ld-* --library-path . ./rdmastat "$@"; }
        for run in first second; do
            read began rest < /proc/uptime
            text=$(poller --health=drain --since since 2> errors); status=$?
            read ended rest < /proc/uptime
            echo $began $ended $status $text >> verdicts
        done
        cat verdicts; rm -r /run/timed
    """

    lines = guest.run(["/run/timed/busybox", "sh", "-c", script]).stdout.splitlines()

    assert len(lines) == 2
    for began, ended, verdict in (line.split(maxsplit=2) for line in lines):
        assert float(ended) - float(began) < 3
        assert verdict.startswith("1 RDMA CRITICAL: a0 not responding")
        assert verdict.count("critical unresponsive") == hung
    assert sum(tally["waiting"] for tally in standins.tallies().values()) == hung
