"""Playing a scenario, and pieces of its script."""

from typing import Any, Iterable, Sequence

from support.either import start
from support.guest import Guest
from support.owners import HookedDevice
from support.product import FrontEnd, Values
from support.scenario import Look, Scenario


def play(
    front_end: str,
    guest: Guest,
    script: str,
    interval: float = 1,
    under: Sequence[str] = (),
    **options: Any,
) -> tuple[FrontEnd[Values], list[Values], dict[str, Look]]:
    """The ended front end, its polls, and the script's looks."""
    scenario = Scenario(guest, script, under)
    watcher = start(front_end, scenario, interval=interval, **options)
    return watcher, *scenario.play(watcher)


def logged(watcher: FrontEnd[Values], text: str) -> list[str]:
    """The messages of either front end that contain the text."""
    lines = watcher.process.stderr.text.splitlines()
    return [line for line in lines if text in line and not line.startswith("PUTVAL ")]


def tell(names: Iterable[str], command: str) -> str:
    """Gives a command to each of these stand-ins."""
    return f"for name in {' '.join(names)}; do echo $name {command}; done > /proc/standin"


def job(name: str, qps: int) -> str:
    """Starts a verbs program on hook0, whose pid is then in $NAME, and waits for its QPs."""
    return f"""
        : > /run/{name}
        {{ printf 'name {name.encode().hex()}\\nopen hook0\\nqp {qps}\\n'; sleep 9999; }} 2>&- |
            verbs > /run/{name} 2>&1 &
        {name}=$!
        until [ "$(wc -l < /run/{name})" = 4 ]; do sleep 0.1; done
    """


def end(pid: object) -> str:
    """Kills a process, and waits until the kernel has destroyed its objects."""
    return f"kill {pid}; while grep -qs ') [^Z] ' /proc/{pid}/stat; do sleep 0.05; done"


def send(device: HookedDevice, amount: int) -> str:
    """That many bytes leave the port."""
    return f"echo 0 sent_bytes {amount} > {device.folder}/count"


def queries(device: HookedDevice) -> str:
    return f"$(cat {device.folder}/queries)"
