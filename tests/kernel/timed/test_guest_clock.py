"""What the other tests of this folder rely on: a clock that only work and sleep move."""

import pytest

pytestmark = pytest.mark.kernel("6.12")


def test_waiting_for_the_hosts_files_does_not_make_the_clock_leap(guest):
    # The shared folder is not cached, so each of these opens and reads waits for the host.
    file = guest.folder() / "data"
    file.write_bytes(bytes(1 << 20))
    script = f"""
        read began rest < /proc/uptime
        for n in $(seq 20); do cat '{file}' > /dev/null; done
        sleep 100
        read ended rest < /proc/uptime
        echo $began $ended
    """

    began, ended = map(float, guest.run(script).stdout.split())

    assert ended - began == pytest.approx(100, abs=1)
