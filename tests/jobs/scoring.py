"""Plays made-up jobs through the real core and the real rdmacompare."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from support.comparison import RDMACOMPARE
from support.product import BUILD, CHECKOUT


@cache
def simulator() -> Path:
    """Linked with the core and the JSON writer as `make` has built them."""
    program = BUILD / "simulate_job"
    flags = "-std=gnu11 -O2 -g -pthread -D_GNU_SOURCE -Wall -Wextra -Wconversion -Wshadow -Werror"
    includes = [f"-I{CHECKOUT / folder}" for folder in ("src", "standalone")]
    sources = sorted((CHECKOUT / "tests/jobs/simulator").glob("*.c"))
    libraries = [BUILD / "libpoller.a", BUILD / "libcore.a", "-lmnl", "-lm"]
    subprocess.run(
        ["cc", *flags.split(), *includes, *sources, *map(str, libraries), "-o", program], check=True
    )
    return program


@dataclass
class Outcome:
    seed: int
    nodes: int
    fault: str
    culprit: str | None  # None if the network has no fault
    circumstances: list[str]
    answer: dict[str, Any]

    @property
    def is_right(self) -> bool:
        """The culprit comes first; or there is none, and no suspect."""
        suspects = self.answer["suspects"]
        return (suspects[0]["host"] if suspects else None) == self.culprit

    def __str__(self) -> str:
        truth = " ".join([self.fault, self.culprit or "-", *self.circumstances])
        return f"seed {self.seed}, {self.nodes} nodes, {truth}: {self.answer['text'][:200]}"


def play(seed: int, is_faulty: bool) -> Outcome:
    command = [simulator(), "faulty" if is_faulty else "healthy", str(seed)]
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as job:
        said = subprocess.run([RDMACOMPARE, "-f", "json"], stdin=job.stdout, capture_output=True)
        truth = job.communicate()[1]
    if job.returncode or said.stderr:
        raise RuntimeError(f"{command} failed: {truth} {said.stderr!r}")
    nodes, fault, culprit, *circumstances = truth.split()
    answer = json.loads(said.stdout)
    if answer["nodes"] != int(nodes):
        raise RuntimeError(f"{command} gave {answer['nodes']} of {nodes} reports")
    return Outcome(seed, int(nodes), fault, culprit if is_faulty else None, circumstances, answer)
