"""Many owners and long command lines, under a cap on memory and CPU time."""

import pytest

from support.owners import Verbs
from support.product import report

CAPPED = ["prlimit", f"--as={1 << 30}", "--cpu=120"]


@pytest.mark.kernel("6.12")
def test_ten_times_the_usual_processes(guest):
    # Each child takes over from its parent, and opens the device for itself.
    Verbs(guest, *["fork", "open rxe0", "qp 1"] * 160)

    gauges = report(guest, "-g", "name", under=CAPPED).group("name", "verbs")["gauges"]

    assert (gauges["processes"], gauges["qp"]) == (160, 160)


@pytest.mark.kernel("6.12")
def test_a_long_command_line_is_cut(guest):
    under = ["bash", "-c", 'exec -a "$(printf %0100000d 0)" "$0"']
    owner = Verbs(guest, "open rxe0", under=under)

    assert report(guest, under=CAPPED).process(owner.pid)["cmdline"] == "0" * 4095
