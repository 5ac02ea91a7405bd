"""Many owners, long command lines, and more than each limit, under a cap on memory and CPU time."""

import json
import subprocess
from pathlib import Path

import pytest

from support.owners import Verbs
from support.product import CHECKOUT, PATIENT, Report, report

pytestmark = pytest.mark.kernel("6.12")

CAPPED = ["prlimit", f"--as={1 << 30}", "--cpu=120"]


@pytest.fixture(scope="module")
def small_report(booted_guest):
    """Runs an rdmastat with small_limits.h, and returns its report and its messages."""
    program = booted_guest.folder() / "rdmastat"
    sources = [*CHECKOUT.glob("src/**/*.c"), *CHECKOUT.glob("standalone/**/*.c")]
    flags = [
        "-D_GNU_SOURCE",
        '-DRDMA_VERSION="0"',
        f"-I{CHECKOUT}/src",
        f"-I{CHECKOUT}/standalone",
        "-pthread",
    ]
    limits = Path(__file__).with_name("small_limits.h")
    subprocess.run(
        ["gcc", *flags, "-include", limits, "-o", program, *sources, "-lmnl"], check=True
    )

    def run(*args):
        result = booted_guest.run([*CAPPED, program, "-f", "json", *PATIENT, *args])
        return Report(json.loads(result.stdout)), result.stderr.splitlines()

    return run


def test_ten_times_the_usual_processes(guest):
    # Each child takes over from its parent, and opens the device for itself.
    Verbs(guest, *["fork", "open rxe0", "qp 1"] * 160)

    gauges = report(guest, "-g", "name", under=CAPPED).group("name", "verbs")["gauges"]

    assert (gauges["processes"], gauges["qp"]) == (160, 160)


@pytest.mark.parametrize(
    "length, shown", [(4094, "0" * 4094), (100_000, "0" * 4092 + "...")], ids=["fits", "cut"]
)
def test_a_long_command_line(guest, length, shown):
    under = ["bash", "-c", f'exec -a "$(printf %0{length}d 0)" "$0"']
    owner = Verbs(guest, "open rxe0", under=under)

    assert report(guest, under=CAPPED).process(owner.pid)["cmdline"] == shown


def test_past_the_limit_of_processes(guest, small_report):
    owners = [Verbs(guest, "open rxe0", f"qp {1 << n}") for n in range(5)]

    single, (message,) = small_report()

    assert [single.process(owner.pid)["gauges"]["qp"] for owner in owners[:3]] == [1, 2, 4]
    assert single.find("processes", name="_unknown")["gauges"]["qp"] == 8 + 16
    assert "more than the limit of 3 processes" in message


def test_past_the_limit_of_qps(guest, hook0, small_report):
    large = Verbs(guest, "open hook0", "qp 60", "mr 4096")
    small = Verbs(guest, "open rxe0", "qp 2")

    single, (message,) = small_report()

    gauges = single.process(large.pid)["gauges"]
    assert "qp" not in gauges and gauges["mr"] == 1
    assert single.device("hook0")["gauges"]["qp"] == 61
    assert single.process(small.pid)["gauges"]["qp"] == 2
    assert "hook0: more than the limit of 50 QPs" in message


def test_past_the_limit_of_listed_qps(guest, small_report):
    owner = Verbs(guest, "open rxe0", "qp 30")

    single, (message,) = small_report("--qps")

    assert (len(single["qps"]), single.process(owner.pid)["gauges"]["qp"]) == (20, 30)
    assert "rxe0: the limit of 20 listed QPs" in message


def test_past_the_limit_of_counter_sets(guest, hook0, small_report):
    hook0.bind_sets_by_pid()
    first, _ = (Verbs(guest, "open hook0", "qp 1 init") for _ in range(2))
    hook0.count(first.pid, completer_retry_err=7)
    single, messages = small_report()
    assert (single.process(first.pid)["counters"]["retransmits"], messages) == (7, [])

    Verbs(guest, "open hook0", "qp 1 init")
    single, (message,) = small_report()

    assert "retransmits" not in single.process(first.pid)["counters"]
    assert single.process(first.pid)["gauges"]["qp"] == 1
    assert single.port("hook0")["counters"]["retransmits"] == 7
    assert "hook0: more than the limit of 2 counter sets" in message
