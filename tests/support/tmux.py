"""A real terminal of a given size with a shell in it, on the host or in a guest."""

import shlex
from pathlib import Path
from typing import Callable

from support.machine import Machine, eventually

PROMPT = "ready>"


class Terminal:
    """A tmux server of its own, which ends with the test. Its socket goes into `folder`."""

    def __init__(self, machine: Machine, folder: Path, columns: int, lines: int) -> None:
        self._machine = machine
        self._tmux = ["tmux", "-S", folder / "tmux", "-f", "/dev/null"]
        machine.start([*self._tmux, "-D"], env={"LC_ALL": "C.UTF-8"})
        eventually(
            lambda: not machine.run(["test", "-S", folder / "tmux"], check=False).status, "tmux"
        )
        shell = ["env", "-u", "NO_COLOR", f"PS1={PROMPT} ", "HISTFILE=", "bash", "--norc", "-i"]
        self._do("set", "-g", "status", "off", ";", "new", "-d", "-x", columns, "-y", lines, *shell)
        self.until(lambda screen: PROMPT in screen)

    def _do(self, *command: object) -> str:
        return self._machine.run([*self._tmux, *command]).stdout

    def run(self, *command: object, then: str = "") -> None:
        """Types a command, followed by `then` as it is."""
        self.type(shlex.join(map(str, command)) + then)

    def type(self, line: str) -> None:
        self._do("send-keys", "-l", line + "\n")

    def press(self, key: str) -> None:
        self._do("send-keys", key)

    def resize(self, columns: int, lines: int) -> None:
        self._do("resize-window", "-x", columns, "-y", lines)

    def screen(self, *options: str) -> list[str]:
        """The lines that show. One that has wrapped counts as one, and so is too long."""
        lines = self._do("capture-pane", "-p", "-J", *options).splitlines()
        return [line.rstrip() for line in lines]

    def until(self, condition: Callable[[list[str]], object], *options: str) -> list[str]:
        """The first screen that meets the condition."""
        screens: list[list[str]] = [[]]

        def is_met() -> bool:
            screens.append(self.screen(*options))
            # A screen that is caught while it is drawn does not last.
            return all(screens[-2:]) and all(map(condition, screens[-2:]))

        try:
            eventually(is_met, "the screen")
        except TimeoutError:
            raise TimeoutError("the screen stayed:\n" + "\n".join(screens[-1])) from None
        return screens[-1]

    def modes(self) -> str:
        """Which screen is on, whether the cursor shows and lines wrap, and all that stty knows."""
        flags = "alternate=#{alternate_on} cursor=#{cursor_flag} wrap=#{wrap_flag}"
        device, modes = self._do("display", "-p", "#{pane_tty} " + flags).split(" ", 1)
        return modes + self._machine.run(["stty", "-g", "-F", device]).stdout
