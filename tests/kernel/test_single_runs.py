"""What a single run takes from its caller and leaves behind, on a real kernel."""

import pytest

from support.product import PATIENT, RDMASTAT, report
from support.standin import Adapter, Roce


def test_a_netdev_stands_for_its_port(guest, standins):
    standins.add(Roce("a0", "p0"))
    for netdev, device in ("p0", "a0"), ("v0", "rxe0"):
        assert [port["device"] for port in report(guest, "-d", netdev)["ports"]] == [device]


def test_a_hung_adapter_keeps_neither_the_callers_lock_nor_its_pipe(guest, standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 1}, pma={}))
    standins.do("a0 hang all")
    script = f"""
        cd "$(mktemp -d)"
        flock lock {RDMASTAT} -d a0 --health 3>&1 | cat
        flock --nonblock lock echo free
    """
    lines = guest.run(script).stdout.splitlines()
    assert lines[0].startswith("RDMA CRITICAL: a0") and lines[-1] == "free"


@pytest.mark.parametrize("hidepid, mode", [(0, "644"), (2, "600")])
def test_command_lines_in_a_new_file_are_as_private_as_proc(guest, hidepid, mode):
    script = f"""
        cd "$(mktemp -d)" && umask 022 && mount -t proc -o hidepid={hidepid} proc /proc
        {RDMASTAT} -f json -o report "$@" && stat -c %a report
    """
    assert (
        guest.run(["unshare", "--mount", "sh", "-c", script, "sh", *PATIENT]).stdout == f"{mode}\n"
    )
