"""Real traffic over the guest's Soft-RoCE device, and what iproute2 counts of it."""

import json

from support.guest import Guest
from support.machine import eventually


def run_perftest(guest: Guest, test: str) -> None:
    """Run a server and a client, such as "ib_write_bw -D 30", from rxe0 to itself."""
    command = f"{test} -d rxe0 -x 1 -F".split()
    with guest.start(command) as server:
        listening = ["busybox", "netstat", "-ltn"]
        eventually(lambda: ":18515 " in guest.run(listening).stdout, "the server to listen")
        ends = [guest.run([*command, "127.0.0.1"], check=False), server.wait()]
    # After the traffic, perftest times the CPU for its report, which fails on a busy machine.
    if not any("Can't produce a report" in end.stderr for end in ends):
        assert [end.status for end in ends] == [0, 0], ends


def send_messages(guest: Guest, messages: int, qps: int = 1) -> None:
    """Send that many messages of 4 KiB on each queue pair."""
    run_perftest(guest, f"ib_send_bw -s 4096 -n {messages} -q {qps}")


def kernel_statistics(guest: Guest, link: str = "rxe0/1") -> dict[str, int]:
    """A port's counters according to `rdma statistic show`."""
    (counters,) = json.loads(guest.run(["rdma", "-j", "statistic", "show", "link", link]).stdout)
    return {name: value for name, value in counters.items() if name not in ("ifname", "port")}
