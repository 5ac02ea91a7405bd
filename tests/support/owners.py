"""Real owners of RDMA objects in the guest: hooked Soft-RoCE devices, and verbs programs."""

from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from support.guest import Guest
from support.kernel import build_program
from support.machine import TIMEOUT, eventually

HOOKS = Path("/sys/kernel/debug/rxe_hooks")


class HookedDevice:
    """The device hookN. tests/lab/module/rxe_hooks.c describes its settings."""

    def __init__(self, guest: Guest, number: int) -> None:
        self._guest = guest
        self.name = name = f"hook{number}"
        self.folder = HOOKS / name
        guest.run(
            f"""set -e
            [ -d {HOOKS} ] || {{
                mountpoint -q {HOOKS.parent} || mount -t debugfs none {HOOKS.parent}
                insmod /run/lab/modules/rxe_hooks.ko
            }}
            [ -d /sys/class/net/{name} ] || printf '%s\\n' \\
                'link add {name} up type veth peer name {name}peer' 'link set {name}peer up' \\
                'address add 198.51.100.{number + 1}/32 dev {name}' | ip -batch -
            rdma link add {name} type rxe netdev {name}
            chmod a+rw /dev/infiniband/*
            """
        )

    def set(self, **settings: int) -> None:
        self._guest.run(" && ".join(f"echo {v} > {self.folder}/{k}" for k, v in settings.items()))

    @property
    def queries(self) -> int:
        return int(self._guest.run(["cat", self.folder / "queries"]).stdout)

    def count(self, thread: int = 0, **amounts: int) -> None:
        """Adds to counters of a thread's set, or of the port alone."""
        self._guest.run(
            " && ".join(f"echo {thread} {k} {v} > {self.folder}/count" for k, v in amounts.items())
        )

    def shift_psns(self, lqpn: int, sq: int = 0, rate: int = 0) -> str:
        """A command that moves a QP's SQ number. Only `rate` moves the port's packets."""
        return f"echo {lqpn} {sq} {rate} > {self.folder}/psns"

    def bind_sets_by_pid(self) -> None:
        self._guest.run(f"rdma statistic qp set link {self.name}/1 auto pid on")

    def hold_dump(self, after: int = 0) -> int:
        """Makes dumps block after that many more queries. Returns the tally at which they do."""
        tally = self.queries + after + 1
        self.set(hold_from=tally)
        return tally

    def await_queries(self, tally: int) -> None:
        eventually(lambda: self.queries >= tally, f"query {tally} on {self.name}")

    def remove(self) -> None:
        self._guest.run(["rdma", "link", "delete", self.name])


class Verbs:
    """A running tests/lab/verbs.c, which lists the commands. `under` is a command prefix."""

    def __init__(
        self, guest: Guest, *commands: str, user: str | None = None, under: Sequence[object] = ()
    ) -> None:
        self.process = guest.start([*under, "verbs"], user=user)
        self.pid = self._answer("start", TIMEOUT)
        self.do(*commands)

    def _answer(self, command: str, timeout: float) -> int:
        status, _, rest = self.process.stdout.line(timeout).partition(" ")
        if status != "ok":
            raise RuntimeError(f"verbs: {command}: {rest}")
        return int(rest)

    def do(self, *commands: str, timeout: float = TIMEOUT) -> int:
        """Runs commands, and returns the number that the last one answers."""
        if not commands:
            return 0
        self.process.send("".join(f"{command}\n" for command in commands))
        return [self._answer(command, timeout) for command in commands][-1]

    def rename(self, name: bytes) -> None:
        self.do(f"name {name.hex()}")

    @contextmanager
    def thread(self, then: str) -> Iterator[int]:
        """Commands inside the block run on a new thread, which then does "park" or "leave"."""
        yield self.do("thread")
        self.do(then)

    def exit(self) -> None:
        self.process.send("")
        self.process.wait()


class ConnectedPair:
    """A running tests/lab/cm_pair.c on hook0: two QPs that rdma_cm has connected."""

    CLIENT, SERVER = "198.51.100.1", "198.51.100.77"

    def __init__(self, guest: Guest, user: str | None = None, under: Sequence[object] = ()) -> None:
        self.process = guest.start([*under, *self.prepare(guest)], user=user)
        numbers = self.process.stdout.until(r"connected (\d+) (\d+) (\d+)").groups()
        self.client_lqpn, self.server_lqpn, self.port = map(int, numbers)

    @classmethod
    def prepare(cls, guest: Guest) -> list[str]:
        """Returns the command."""
        program = build_program("cm_pair", "-lrdmacm", "-libverbs")
        guest.run(
            f"""set -e
            [ -e /run/cm_pair ] || cp '{program}' /run
            modprobe rdma_ucm
            chmod a+rw /dev/infiniband/*
            ip address replace {cls.SERVER}/32 dev hook0
            """
        )
        return ["/run/cm_pair", cls.CLIENT, cls.SERVER]

    def exceed_retries(self) -> None:
        self.process.send("\n")
        assert self.process.stdout.line() == "transport retry counter exceeded"

    def exit(self) -> None:
        self.process.send("")
        self.process.wait()


def in_cgroup(guest: Guest, path: str) -> list[str]:
    """A command prefix, for root, that runs a program in this cgroup."""
    folder = f"/sys/fs/cgroup{path}"
    guest.run(["mkdir", "-p", folder])
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder]


def in_job(guest: Guest, job: int, user: str = "root") -> list[str]:
    """The same for where Slurm would put that user's job."""
    cgroup = in_cgroup(guest, f"/system.slice/slurmstepd.scope/job_{job}/step_0")
    return [*cgroup, "setpriv", f"--reuid={user}"]
