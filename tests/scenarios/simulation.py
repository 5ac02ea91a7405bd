"""Runs the simulator on a host, and reads back what each poll found."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Optional

from scenarios.hardware import Host
from scenarios.truth import Truth
from support.product import BUILD, CHECKOUT

# The daemon reads some sources only once a minute.
LONGEST_LAG_SECONDS = 60


@cache
def simulator() -> Path:
    """Linked with the core as `make` has built it, whenever either has changed."""
    program, core = BUILD / "simulate", BUILD / "libcore.a"
    files = sorted((CHECKOUT / "tests/scenarios/simulator").iterdir())
    if not program.exists() or program.stat().st_mtime < max(
        path.stat().st_mtime for path in [core, *files]
    ):
        draft = f"{program}.{os.getpid()}"
        flags = "-std=gnu11 -O2 -g -D_GNU_SOURCE -U_FORTIFY_SOURCE -fvisibility=hidden".split()
        flags += "-Wall -Wextra -Wconversion -Wshadow -Werror".split()
        flags += [f"-Wl,--wrap={name}" for name in ("malloc", "calloc", "realloc", "strdup")]
        inputs = [path for path in files if path.suffix == ".c"] + [core]
        subprocess.run(
            ["cc", *flags, f"-I{CHECKOUT}/src", *inputs, "-lmnl", "-o", draft], check=True
        )
        os.replace(draft, program)
    return program


class Finding(NamedTuple):
    severity: str
    rule: str
    subject: str  # mlx5_0:1, mlx5_0 or host

    def __str__(self) -> str:
        return " ".join(self)


class Notification(NamedTuple):
    severity: str
    subject: str
    metric: str

    def __str__(self) -> str:
        return " ".join(self)


@dataclass
class Poll:
    observer: str  # daemon, check, look or job
    seconds: int  # since the start
    line: int  # of the scenario
    truths: list[Truth]  # of each adapter
    health: str = ""  # empty if the snapshot was dropped for lack of memory
    keeps_drained: bool = False
    blame: str = ""
    is_starved: bool = False
    previous: Optional["Poll"] = field(default=None, repr=False)  # unless the observer has no past
    watched_seconds: int = 0  # for how long the host has been polled since it last changed
    is_comparable: bool = False  # with the daemon's poll before it
    findings: set[Finding] = field(default_factory=set)
    notifications: list[Notification] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # all that it says in words

    def __str__(self) -> str:
        verdict = ["unknown"] * (self.health == "unknown") + sorted(map(str, self.findings))
        return ", ".join(verdict) or self.health or "no snapshot"

    @property
    def is_settled(self) -> bool:
        return self.watched_seconds >= LONGEST_LAG_SECONDS

    @property
    def drains(self) -> bool:
        """Does --health=drain give 1?"""
        return self.health == "critical" or self.keeps_drained

    def read(self, kind: str, *fields: str) -> None:
        if kind == "verdict":
            self.health, self.keeps_drained = fields[0], fields[1] == "1"
        elif kind == "finding":
            self.findings.add(Finding(*fields[:3]))
        elif kind == "notification":
            subject = re.sub(r"-(\d+)$", r":\1", fields[2].removesuffix("-device"))
            # A function without a device goes by its address, which is no valid identifier.
            subject = re.sub(r"^(\d{4})_(..)_(..)_(.)_.*", r"\1:\2:\3.\4", subject)
            self.notifications.append(Notification(fields[0], subject or "host", fields[3]))
        else:
            self.blame = fields[0]
        self.texts += filter(None, fields[-1:])


class Crash(Exception):
    pass


def simulate(host: Host, polls: list[Poll]) -> None:
    """Run the host's commands so far, and fill in the polls that are among them."""
    script = "\n".join(host.sysfs.commands) + "\n"
    result = subprocess.run(
        [simulator()], input=script, capture_output=True, text=True, env={"TZ": "UTC0"}, timeout=600
    )
    if result.returncode:
        raise Crash(f"the simulator ended with status {result.returncode}: {result.stderr}")
    for poll, output in zip(polls, f"\n{result.stdout}".split("\npoll\t")[1:], strict=True):
        for line in output.splitlines()[1:]:
            poll.read(*line.split("\t"))
