"""The built poller and plugin, run on a Machine: the host or a guest."""

import json
import os
import re
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Generic, Sequence, TypeVar

from support.machine import TIMEOUT, Machine, Process, Result

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RDMA_BUILD") or CHECKOUT / "build").resolve()
RDMASTAT = BUILD / "rdmastat"
PLUGIN = BUILD / ".libs/rdma.so"
MEASURES_COVERAGE = any(BUILD.glob("src/**/*.gcno"))
COLLECTD = "/usr/sbin/collectd"
HOSTNAME = "node1"


class Report(dict[str, Any]):
    """One line of `rdmastat -f json`."""

    @property
    def time(self) -> float:
        return self["time"]

    def find(self, array: str, **fields: object) -> dict[str, Any]:
        """The one element of an array that has these fields, or an empty dict."""
        found = [item for item in self.get(array, []) if fields.items() <= item.items()]
        assert len(found) <= 1, f"{fields} is in {array} more than once"
        return found[0] if found else {}

    def port(self, device: str, port: int = 1) -> dict[str, Any]:
        return self.find("ports", device=device, port=port)

    def device(self, device: str) -> dict[str, Any]:
        return self.find("devices", device=device)

    def process(self, pid: int) -> dict[str, Any]:
        return self.find("processes", pid=pid)

    def group(self, group_by: str, key: str) -> dict[str, Any]:
        return self.find("groups", group_by=group_by, key=key)


class Values(dict[str, float]):
    """What one read dispatched, by identifier without the host: "rdma-rxe0-1/derive-tx_pkts"."""

    def __init__(self) -> None:
        super().__init__()
        self.time = 0.0  # the report's; with only ports and devices in it, that of the last value
        self.times: dict[str, float] = {}  # of each value, in collectd

    def under(self, plugin: str) -> dict[str, float]:
        """The values of one plugin instance, such as "rdma-rxe0-1", by type instance."""
        prefix = f"{plugin}/"
        return {
            k[len(prefix) :].split("-", 1)[1]: v for k, v in self.items() if k.startswith(prefix)
        }


def rdmastat(
    machine: Machine, *args: object, under: Sequence[object] = (), **options: Any
) -> Result:
    """Run the poller to its end, `under` a prefix such as strace, with Machine.run's options."""
    return machine.run([*under, RDMASTAT, *args], **options)


def report(machine: Machine, *args: object, **options: Any) -> Report:
    """A single JSON report. Entities lose their own times, which only a busy machine adds."""
    text = rdmastat(machine, "-f", "json", *PATIENT, *args, **options).stdout
    single = json.loads(text, object_hook=lambda e: {k: v for k, v in e.items() if k != "time"})
    return Report(single | {"time": json.loads(text)["time"]})


def fail_each_call_in_turn(machine: Machine, lines: Sequence[object], **options: Any) -> None:
    """Run tests/unit/shortage.c with these plugin keys and values."""
    result = machine.run([BUILD / "tests/unit/shortage", *lines], timeout=600, **options)
    assert "calls failed in turn" in result.stdout


# A busy test machine must not pass for a hung adapter. A later deadline overrides this one.
DEADLINE = 30
PATIENT = ("--deadline", DEADLINE)

Poll = TypeVar("Poll", Report, Values)


class FrontEnd(ABC, Generic[Poll]):
    """A running poller or collectd, read one poll at a time. A `with` block ends it."""

    def __init__(self, machine: Machine, process: Process) -> None:
        self.machine = machine
        self.process = process
        self.history: list[Poll] = []  # every poll read so far

    @abstractmethod
    def _read(self, timeout: float) -> Poll:
        ...

    def next(self, timeout: float = TIMEOUT) -> Poll:
        """The oldest poll not yet read."""
        self.history.append(self._read(timeout))
        return self.history[-1]

    def until(self, condition: Callable[[Poll], object], timeout: float = TIMEOUT) -> Poll:
        """The next poll that meets the condition. One that raises KeyError does not meet it."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            poll = self.next(timeout)
            with suppress(KeyError):
                if condition(poll):
                    return poll
        raise TimeoutError(f"no poll met the condition; the last was {poll}")

    def fresh(self) -> Poll:
        """A poll that began after this call."""
        now = float(self.machine.run(["date", "+%s.%N"]).stdout)
        self.until(lambda poll: poll.time > now)
        return self.next()

    def stop(self) -> Result:
        return self.process.stop()

    def __enter__(self: "Self") -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        if MEASURES_COVERAGE:  # a killed process writes no counts
            with suppress(TimeoutError):
                self.process.stop(timeout=5)
        self.process.__exit__()


Self = TypeVar("Self", bound=FrontEnd)


class Poller(FrontEnd[Report]):
    """`rdmastat -f json ARGS INTERVAL`, `under` a prefix, with the options of Machine.start.

    On a real clock no test can wait a minute for a quiet counter, so this and Collectd read
    everything on each poll there, unless they are given a slow interval.
    """

    def __init__(
        self,
        machine: Machine,
        *args: object,
        interval: float = 0.2,
        under: Sequence[object] = (),
        **options: Any,
    ):
        slow = [f"--slow-interval={interval}"] * (not machine.has_quick_clock)
        command = [*under, RDMASTAT, "-f", "json", *PATIENT, *slow, *args, interval]
        super().__init__(machine, machine.start(command, **options))

    def _read(self, timeout: float) -> Report:
        return Report(json.loads(self.process.stdout.line(timeout)))

    @property
    def log(self) -> list[str]:
        return self.process.stderr.text.splitlines()


def collectd_config(folder: Path, rest: str, interval: float = 0.2, log: str = "stderr") -> Path:
    """Write a configuration that loads the built plugin and logs, followed by `rest`."""
    path = folder / "collectd.conf"
    path.write_text(
        f"""
Hostname "{HOSTNAME}"
FQDNLookup false
BaseDir "{folder}"
PIDFile "{folder}/pid"
Interval {interval}
# One writer keeps the values in order.
WriteThreads 1
LoadPlugin logfile
<Plugin logfile>
  File "{log}"
  LogLevel info
  Timestamp false
  PrintSeverity true
</Plugin>
PluginDir "{PLUGIN.parent}"
LoadPlugin rdma
PluginDir "/usr/lib/collectd"
{rest}
"""
    )
    return path


@dataclass
class Notification:
    severity: str  # OKAY, WARNING or FAILURE
    plugin: str
    plugin_instance: str
    type: str
    type_instance: str
    message: str


def notifications_in(log: str) -> list[Notification]:
    """Those that collectd has logged, as far as their lines are complete."""
    names = "severity", "plugin", "plugin_instance", "type", "type_instance"
    found = []
    for head, message in re.findall(r"Notification: (.*?), message = (.*)\n", log):
        fields = dict(re.findall(r"(\w+) = ([^,]*)", head))
        found.append(Notification(**{n: fields.get(n, "") for n in names}, message=message))
    return found


def _rank(name: str) -> int:
    """A read dispatches ports, then devices, then all that is not read from an adapter."""
    if re.match(r"rdma_port-|rdma-.*-\d+/", name):
        return 0
    return 1 if re.match(r"rdma_device-|rdma-.*-device/", name) else 2


def _begins_a_read(values: Values, name: str, stamp: float) -> bool:
    """Times alone do not tell, because a slow adapter's values carry their own."""
    if not values:
        return False
    last = next(reversed(values))
    if name in values:
        assert stamp != values.times[name], f"{name} was dispatched twice in one read"
        return True
    if name.startswith("rdma_by_") and last.startswith("rdma_by_") and stamp != values.time:
        return True
    return _rank(name) < _rank(last)


class Collectd(FrontEnd[Values]):
    """Real collectd in the foreground, with the plugin.

    `config` is the inside of <Plugin rdma>; with None there is no block. `extra` is more of
    collectd.conf. The options are those of Machine.start.
    """

    def __init__(
        self,
        machine: Machine,
        config: str | None = "",
        *,
        interval: float = 0.2,
        extra: str = "",
        **options: Any,
    ):
        # Unlike stdout, stderr is not buffered.
        writer = 'LoadPlugin csv\n<Plugin csv>\n  DataDir "stderr"\n</Plugin>\n'
        keys = f"Deadline {DEADLINE}\n" + f"SlowInterval {interval}\n" * (
            not machine.has_quick_clock
        )
        block = "" if config is None else f"<Plugin rdma>\n{keys}{config}\n</Plugin>\n"
        path = collectd_config(machine.folder(), writer + block + extra, interval)
        super().__init__(machine, machine.start([COLLECTD, "-f", "-C", path], **options))
        self._unfinished = Values()

    def _read(self, timeout: float) -> Values:
        """A read is known to be complete when the first value of the next one comes."""
        values = self._unfinished
        while values is self._unfinished:
            pattern = r"^PUTVAL [^/]*/(\S+) interval=\S+ ([\d.]+):(\S+)$"
            name, stamp, value = self.process.stderr.until(pattern, timeout).groups()
            if _begins_a_read(values, name, float(stamp)):
                self._unfinished = Values()
            self._unfinished.time = self._unfinished.times[name] = float(stamp)
            self._unfinished[name] = int(value) if "/derive-" in name else float(value)
        return values

    @property
    def log(self) -> list[str]:
        """The lines logged so far, such as "[warning] rdma plugin: ...", without notifications."""
        return re.findall(r"^\[\w+\] (?!Notification: ).*", self.process.stderr.text, re.M)

    @property
    def notifications(self) -> list[Notification]:
        return notifications_in(self.process.stderr.text)
