"""Stand-in adapters in a guest. tests/lab/module/standin.c lists the commands."""

from dataclasses import dataclass, field
from typing import Iterator, Mapping

from support.machine import Machine

CONTROL = "/proc/standin"

# Arguments of the commands `state`, `speed` and `layer`.
ACTIVE, DOWN = "4 5", "1 2"
GBPS = {2.5: "1 1", 40: "2 4", 100: "2 32", 200: "2 64", 400: "2 128"}
INVALID_WIDTH = "0 32"
ETHERNET = 2


def _settings(target: str, verb: str, values: Mapping[str, int]) -> Iterator[str]:
    for name, value in values.items():
        escaped = name.replace("\\", r"\134").replace(" ", r"\040")
        yield f"{target} {verb} {escaped} {value}"


@dataclass
class Adapter:
    """A device whose ports start alike: InfiniBand, active at 100 Gb/s."""

    name: str
    hw: Mapping[str, int] = field(default_factory=dict)
    pma: Mapping[str, int] | None = None  # with any mapping, all the standard counters exist
    pma_width: int = 64
    optional: Mapping[str, int] = field(default_factory=dict)
    device_hw: Mapping[str, int] = field(default_factory=dict)
    ethtool: Mapping[str, int] | None = None  # makes it Ethernet, on netdevs named NAMEpPORT
    ports: int = 1  # 0 is a switch

    def commands(self) -> Iterator[str]:
        numbers = range(min(self.ports, 1), self.ports + 1)
        yield f"{self.name} new {self.ports}"
        yield f"{self.name} pma_width {0 if self.pma is None else self.pma_width}"
        yield from _settings(self.name, "hw", self.device_hw)
        for number in numbers:
            for verb in "hw", "optional", "pma", "ethtool":
                yield from _settings(f"{self.name}:{number}", verb, getattr(self, verb) or {})
        if self.ethtool is not None:
            for number in numbers:
                yield f"{self.name}:{number} layer {ETHERNET}"
                yield f"{self.name}:{number} netdev {self.name}p{number}"
        yield f"{self.name} register"
        if self.ethtool is not None:
            yield from (f"{self.name}:{n} attach {self.name}p{n}" for n in numbers)


class StandIns:
    def __init__(self, guest: Machine) -> None:
        self._guest = guest

    def do(self, *commands: str) -> None:
        """Run commands such as "a0:1 rate tx_bytes 1000" or "a0 hang all"."""
        script = "".join(f"{command}\n" for command in commands)
        result = self._guest.run(
            ["busybox", "dd", f"of={CONTROL}", "bs=64k"], stdin=script, check=False
        )
        if result.status:
            raise RuntimeError(self._guest.run("dmesg | grep standin: | tail -n 1").stdout)

    def add(self, *adapters: Adapter) -> None:
        self.do(*(command for adapter in adapters for command in adapter.commands()))

    def tallies(self) -> dict[str, dict[str, int]]:
        """For each device, its commands so far by kind, and the callers `waiting` in it now."""
        text = self._guest.run(["busybox", "cat", CONTROL]).stdout
        return {
            name: {kind: int(count) for kind, count in (pair.split("=") for pair in pairs)}
            for name, *pairs in map(str.split, text.splitlines())
        }

    def commands(self, name: str) -> int:
        """How many commands a device has had."""
        return sum(count for kind, count in self.tallies()[name].items() if kind != "waiting")

    def remove_all(self) -> None:
        names = list(self.tallies())
        self.do(*(f"{name} hang none" for name in names), *(f"{name} remove" for name in names))
