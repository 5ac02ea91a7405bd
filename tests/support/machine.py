"""Running commands, in the same way on this host and in the guest.

Every wait has a timeout, and fails with what the process has printed so far.
"""

import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL, SIGTERM
from typing import IO, Callable, Iterator, Mapping, Sequence, TypeVar

# Only a failing test waits this long, so it allows for emulation on a busy machine.
TIMEOUT = 90.0

# Runs a command on this host with mounts of its own. Root does without a user namespace, which
# the kernel refuses in a chroot.
WITH_OWN_MOUNTS = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]

# A string is a shell script; a sequence is a program and its arguments.
Command = str | Sequence[object]
T = TypeVar("T")


def eventually(probe: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
    """Call probe until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.05)
    return result


def write_script(path: Path, script: str) -> Path:
    """Make a shell script a program, such as a stand-in for another."""
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@dataclass
class Result:
    """How a command ended. Bytes that are not UTF-8 are surrogates, as with os.fsdecode."""

    status: int  # negative after a signal
    stdout: str
    stderr: str


class Stream:
    """One output of a process. It is always drained, so the process never blocks on it."""

    def __init__(self, describe: Callable[[], str]) -> None:
        self._describe = describe
        self._data = bytearray()
        self._position = 0
        self._changed = threading.Condition()
        self.ended = False

    def feed(self, data: bytes) -> None:
        """Add what the process wrote; nothing means the end."""
        with self._changed:
            self._data += data
            self.ended |= not data
            self._changed.notify_all()

    @property
    def text(self) -> str:
        """All that has come so far, whether read or not."""
        return os.fsdecode(bytes(self._data))

    def _wait(self, condition: Callable[[], bool], what: str, timeout: float) -> None:
        with self._changed:
            if not self._changed.wait_for(condition, timeout):
                raise TimeoutError(f"timed out waiting for {what} of {self._describe()}")

    def line(self, timeout: float = TIMEOUT) -> str:
        """The next line, without its newline. Raises EOFError after the last."""
        start = self._position
        self._wait(lambda: self.ended or self._data.find(b"\n", start) >= 0, "a line", timeout)
        end = self._data.find(b"\n", start)
        if end < 0:
            raise EOFError(f"no more lines from {self._describe()}")
        self._position = end + 1
        return os.fsdecode(bytes(self._data[start:end]))

    def lines(self, timeout: float = TIMEOUT) -> Iterator[str]:
        """The next lines as they come, with one timeout for all of them."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            yield self.line(deadline - time.monotonic())
        raise TimeoutError(f"timed out reading {self._describe()}")

    def until(self, pattern: str, timeout: float = TIMEOUT) -> re.Match[str]:
        """Read up to the first line that contains the regular expression."""
        return next(m for line in self.lines(timeout) if (m := re.search(pattern, line)))

    def skip(self) -> None:
        """Pass over the whole lines that have come so far."""
        self._position = self._data.rfind(b"\n") + 1

    def wait_for_end(self, timeout: float = TIMEOUT) -> str:
        self._wait(lambda: self.ended, "the end of the output", timeout)
        return self.text


class Process(ABC):
    """A running command in a process group of its own. Leaving a `with` block kills the group."""

    def __init__(self, argv: list[str]) -> None:
        self.argv = argv
        self.pid = 0
        self.stdout = Stream(self.describe)
        self.stderr = Stream(self.describe)
        self.exit: Future[int] = Future()

    @abstractmethod
    def send(self, text: str) -> None:
        """Write to stdin; an empty text closes it."""

    @abstractmethod
    def signal(self, number: int, group: bool = False) -> None:
        """Signal the process or its group, if still there."""

    @property
    def finished(self) -> bool:
        return self.exit.done() and self.stdout.ended and self.stderr.ended

    def describe(self) -> str:
        return (
            f"`{shlex.join(self.argv)[:1000]}`\n"
            f"--- stdout\n{self.stdout.text[-3000:]}\n--- stderr\n{self.stderr.text[-3000:]}"
        )

    def wait(self, timeout: float = TIMEOUT) -> Result:
        """Wait for the exit and for the end of both outputs."""
        stdout, stderr = self.stdout.wait_for_end(timeout), self.stderr.wait_for_end(timeout)
        return Result(self.exit.result(timeout), stdout, stderr)

    def stop(self, number: int = SIGTERM, timeout: float = TIMEOUT) -> Result:
        self.signal(number)
        return self.wait(timeout)

    def kill(self) -> None:
        if not self.finished:
            self.signal(SIGKILL, group=True)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self.wait()


class Machine(ABC):
    """Where commands run. `shared` is a folder with the same path there and here."""

    has_quick_clock = False  # a minute of waiting passes at once

    def __init__(self, shared: Path) -> None:
        self.shared = shared
        self.processes: list[Process] = []

    @abstractmethod
    def _spawn(self, argv: list[str]) -> Process:
        ...

    def start(
        self, command: Command, *, user: str | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        """Start a command, as `user` (a name or a number) and with `env` added, if given."""
        argv = ["sh", "-c", command] if isinstance(command, str) else [str(a) for a in command]
        if env:
            argv = ["env", *(f"{name}={value}" for name, value in env.items()), *argv]
        if user:
            argv = ["setpriv", f"--reuid={user}", "--regid=65534", "--clear-groups", *argv]
        self.processes.append(self._spawn(argv))
        return self.processes[-1]

    def run(
        self,
        command: Command,
        *,
        user: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        check: bool = True,
        timeout: float = TIMEOUT,
    ) -> Result:
        """Run a command to its end. With `check`, a status other than 0 is an error."""
        process = self.start(command, user=user, env=env)
        if stdin:
            process.send(stdin)
        process.send("")
        result = process.wait(timeout)
        self.processes.remove(process)
        if check and result.status:
            raise RuntimeError(f"status {result.status} from {process.describe()}")
        return result

    def folder(self) -> Path:
        """A new folder in `shared` that every user can write to."""
        path = Path(tempfile.mkdtemp(dir=self.shared))
        path.chmod(0o777)
        return path

    def kill_processes(self, keep: Sequence[Process] = ()) -> None:
        doomed = [process for process in self.processes if process not in keep]
        self.processes = list(keep)
        for process in doomed:
            process.kill()
        for process in doomed:
            process.wait()


class _HostProcess(Process):
    def __init__(self, argv: list[str]) -> None:
        super().__init__(argv)
        pipe = subprocess.PIPE
        self._child = child = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *argv],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
        )
        self.pid = child.pid
        for pair in (child.stdout, self.stdout), (child.stderr, self.stderr):
            threading.Thread(target=self._drain, args=pair, daemon=True).start()
        threading.Thread(target=lambda: self.exit.set_result(child.wait()), daemon=True).start()

    @staticmethod
    def _drain(pipe: IO[bytes], stream: Stream) -> None:
        with pipe:
            while not stream.ended:
                stream.feed(pipe.read(65536))

    def send(self, text: str) -> None:
        assert self._child.stdin
        if text:
            self._child.stdin.write(os.fsencode(text))
        else:
            self._child.stdin.close()

    def signal(self, number: int, group: bool = False) -> None:
        if not group:
            self._child.send_signal(number)
        elif not self.finished:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)


class Host(Machine):
    """This machine."""

    def _spawn(self, argv: list[str]) -> Process:
        return _HostProcess(argv)
