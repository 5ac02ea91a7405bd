"""Real traffic over the guest's Soft-RoCE device, and what iproute2 counts of it."""

import json

from support.guest import Guest
from support.kernel import build_program
from support.machine import TIMEOUT, eventually


def run_perftest(guest: Guest, test: str) -> None:
    """Run a server and a client, such as "ib_write_bw -D 30", from rxe0 to itself."""
    command = f"{test} -d rxe0 -x 1 -F".split()
    with guest.start(command) as server:
        await_listener(guest, 18515)
        ends = [guest.run([*command, "127.0.0.1"], check=False), server.wait()]
    # After the traffic, perftest times the CPU for its report, which fails on a busy machine.
    if not any("Can't produce a report" in end.stderr for end in ends):
        assert [end.status for end in ends] == [0, 0], ends


def send_messages(guest: Guest, messages: int, qps: int = 1) -> None:
    """Send that many messages of 4 KiB on each queue pair."""
    run_perftest(guest, f"ib_send_bw -s 4096 -n {messages} -q {qps}")


class Gate:
    """Holds programs before and after their traffic: see tests/lab/gate.c.

    It holds those that run with `env`, or `under` that prefix.
    """

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._folder = folder = guest.run("mktemp -d /run/gate.XXXXXX").stdout.strip()
        library = build_program("gate", "-shared", "-fPIC")
        guest.run(f"chmod 777 {folder} && cp '{library}' {folder}/gate.so")
        self.env = {"LD_PRELOAD": f"{folder}/gate.so", "GATE": folder}
        self.under = ["env", *(f"{name}={value}" for name, value in self.env.items())]

    def _await(self, word: str, count: int) -> None:
        listing = ["ls", self._folder]
        # MPI takes many times as long to start as any other program.
        eventually(lambda: self._guest.run(listing).stdout.count(word) >= count, word, 4 * TIMEOUT)

    def await_senders(self, count: int) -> None:
        self._await("ready.", count)

    def let_send(self, programs: int) -> None:
        """Returns when that many programs, servers included, have had all their traffic."""
        self._guest.run(["touch", f"{self._folder}/start"])
        self._await("done.", programs)

    def let_exit(self) -> None:
        self._guest.run(["touch", f"{self._folder}/end"])


def await_listener(guest: Guest, port: int) -> None:
    listening = ["busybox", "netstat", "-ltn"]
    eventually(lambda: f":{port} " in guest.run(listening).stdout, "the server to listen")


def kernel_statistics(guest: Guest, link: str = "rxe0/1") -> dict[str, int]:
    """A port's counters according to `rdma statistic show`."""
    (counters,) = json.loads(guest.run(["rdma", "-j", "statistic", "show", "link", link]).stdout)
    return {name: value for name, value in counters.items() if name not in ("ifname", "port")}
