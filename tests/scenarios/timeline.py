"""Turns a scenario's lines into commands for the simulator.

The first line is `host NAME`, of the catalogue, or `tree FOLDER`. Each further line is an event of
events.py, such as `down mlx5_2`, or a method of Timeline below, such as `wait 10m` or `reboot`.
script.py has the claims that a line can make.
"""

import re
from pathlib import Path

from scenarios import catalogue
from scenarios.events import EVENTS, hold_rtnl, repair, show_faults
from scenarios.hardware import Adapter, Host, Master
from scenarios.simulation import LONGEST_LAG_SECONDS, Poll, simulate
from scenarios.truth import Truth, truth_of

CHECK_SECONDS = 60
# How long a finding that judges a rise stands; and how long critical damage is then a warning.
CRITICAL_SECONDS, WARNING_SECONDS = 600, 24 * 3600
# A longer wait has only its first and last polls at the interval, and a few in between.
MOST_POLLS_A_WAIT = 100
# Lines that change nothing, and only say what must be found.
CLAIMS = "sent:", "says:", "drained", "in-service", "daemon:", "check:"


class WrongLine(Exception):
    pass


def seconds_of(text: str) -> int:
    """Of 90s, 11m or 1h1s."""
    if not re.fullmatch(r"(\d+[hms])+", text):
        raise ValueError(f"{text} is no time")
    parts = re.findall(r"(\d+)(.)", text)
    return sum(int(number) * {"h": 3600, "m": 60, "s": 1}[unit] for number, unit in parts)


class Timeline:
    """A host, watched by the plugin and by a periodic check that keeps the node's record.

    Neither starts before the first wait, so the events before that are how the host booted.
    """

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.polls: list[Poll] = []
        self.interval = 10
        self.options: dict[str, str] = {}
        self._seconds = self._line = self._starved_percent = 0
        self._last: dict[str, Poll] = {}  # of each observer that has a past
        self._watched_seconds = LONGEST_LAG_SECONDS  # since the last event
        self._saw_the_same = True  # the daemon and the check, since the boot
        self._uncertain_moments: list[int] = []  # of events that one of them may have seen late
        self._events: dict[Adapter, list[str]] = {}  # since the boot
        self._truths: list[Truth] = []
        verb, source = lines[0].split(maxsplit=1)
        self._tree = Path(source) if verb == "tree" else None
        self.host = Host() if self._tree else catalogue.build(source)
        self._by_name = {
            name: adapter
            for adapter in self.host.adapters
            for name in (adapter.name, adapter.link.netdev)
        }
        self._send = self.host.sysfs.send
        for self._line, line in enumerate(lines[1:], 1):
            try:
                self._obey(line)
            except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
                raise WrongLine(f'cannot play "{line}": {error!r}') from error

    def run(self) -> list[Poll]:
        simulate(self.host, self.polls)
        return self.polls

    def adapters(self, names: str) -> list[Adapter]:
        """`rails`, or names with commas between them. An adapter keeps its first name here."""
        return self.host.rails if names == "rails" else [self._by_name[n] for n in names.split(",")]

    def _obey(self, line: str) -> None:
        verb, *words = line.partition(": ")[0].split()
        if verb in EVENTS:
            self._note_change()
            for adapter in self.adapters(words[0]):
                EVENTS[verb](adapter, *words[1:])
                self._events.setdefault(adapter, []).append(" ".join([verb, *words[1:]]))
            if self.polls:
                self._show(*self.adapters(words[0]))
        elif not line.startswith(CLAIMS):
            getattr(self, "_" + verb.replace("-", "_"))(*words)

    def _note_change(self) -> None:
        """A state that has lasted less than a minute may have been seen by only one observer."""
        if self.polls:
            self._saw_the_same &= not 0 < self._watched_seconds < LONGEST_LAG_SECONDS
            self._watched_seconds = 0

    def _poll(self, observer: str, starved_percent: int = 0) -> None:
        if not self.polls:
            self._send("interval", self.interval)
            self._show()
        poll = Poll(observer, self._seconds, self._line, self._truths)
        poll.is_starved, poll.previous = starved_percent > 0, self._last.get(observer)
        self._last[observer] = poll
        self._saw_the_same &= not any(truth.is_spared_the_daemon for truth in self._truths)
        poll.watched_seconds = self._watched_seconds
        poll.is_comparable = self._saw_the_same and poll.is_settled and not self._is_near_an_end()
        self.polls.append(poll)
        self._send(observer, starved_percent)

    def _is_near_an_end(self) -> bool:
        """Of a finding that one observer may have seen begin later than the other."""
        return any(
            0 <= self._seconds - began - lasts <= LONGEST_LAG_SECONDS + 2 * self.interval
            for began in self._uncertain_moments
            for lasts in (CRITICAL_SECONDS, WARNING_SECONDS)
        )

    def _show(self, *only: Adapter) -> None:
        self.host.show(*only)
        if self._tree:
            self._send("remove", "/sys")
            self.host.sysfs.load(self._tree)
        for adapter in self.host.adapters:
            if adapter.faults:
                show_faults(adapter)
        self._truths = [truth_of(a, self._events) for a in self.host.adapters]

    def _interval(self, time: str) -> None:
        self.interval = seconds_of(time)

    def _option(self, key: str, value: str) -> None:
        self.options[key] = value
        self._send("option", key, value)

    def _without_netlink(self) -> None:
        self.host.has_netlink = False

    def _bond(self, name: str, members: str) -> None:
        """The network stack's alone: each member keeps its RDMA device."""
        Master(self.host, name, catalogue.LACP, [each.link for each in self.adapters(members)])

    def _wait(self, time: str) -> None:
        """The check runs with the first poll, with the last, and once a minute."""
        start, end = self._seconds, self._seconds + seconds_of(time)
        moments = [*range(start + self.interval, end, self.interval), end]
        if len(moments) > MOST_POLLS_A_WAIT:
            moments = moments[:15] + moments[15 : -15 : len(moments) // 24] + moments[-15:]
        checked = -CHECK_SECONDS
        for self._seconds in moments:
            self._send("at", self._seconds)
            if not self._watched_seconds and (
                self._starved_percent or self.interval < LONGEST_LAG_SECONDS
            ):
                self._uncertain_moments.append(self._seconds)
            # A poll that lacks memory may miss a source, which is then not read for a minute.
            self._watched_seconds = (
                1 if self._starved_percent else self._watched_seconds + self.interval
            )
            self._poll("daemon", self._starved_percent)
            if self._seconds >= checked + CHECK_SECONDS or self._seconds == end:
                self._poll("check", self._starved_percent)
                checked = self._seconds
            self._starved_percent = 0

    _after = _throughout = _wait

    def _settle(self, polls: str) -> None:
        """Only the daemon polls."""
        for _ in range(int(polls)):
            self._sleep(f"{self.interval}s")
            self._poll("daemon")

    def _sleep(self, time: str) -> None:
        """Nobody looks."""
        self._saw_the_same &= not 0 < self._watched_seconds < LONGEST_LAG_SECONDS
        self._seconds += seconds_of(time)
        self._send("at", self._seconds)

    def _starve(self, percent: str) -> None:
        """An allocation fails, that far into the next poll. One near the end costs the snapshot."""
        self._starved_percent = int(percent)

    def _by_hand(self) -> None:
        self._poll("look")

    def _prolog(self) -> None:
        self._forget("job")
        self._poll("job")

    def _epilog(self) -> None:
        self._poll("job")

    def _forget(self, observer: str) -> None:
        self._send("forget", observer)
        self._last.pop(observer, None)

    def _restart_daemon(self) -> None:
        self._saw_the_same = False
        self._forget("daemon")

    def _remove_record(self) -> None:
        self._saw_the_same = False
        self._forget("check")

    def _reboot(self) -> None:
        """The record stays, as it would outside /run."""
        self._forget("daemon")
        self._last.clear()
        self._events.clear()
        self._saw_the_same = True
        self._send("reboot")
        self.host.boot()
        self._show()

    def _repair(self) -> None:
        """Every fault is put right."""
        self._note_change()
        hold_rtnl(self.host, False)
        for adapter in self.host.adapters:
            repair(adapter)
            self._events.setdefault(adapter, []).append("repair")
        self._show()

    def _traffic(self, percent: str) -> None:
        self.host.load = int(percent) / 100
        self.host.show()

    def _rtnl(self, state: str) -> None:
        self._note_change()
        self._show()
        hold_rtnl(self.host, {"held": True, "free": False}[state])
        self._show()
