"""Scripts that run beside a front end on a guest whose clock counts instructions.

That clock does not feel the host's load, and a minute of waiting passes at once. So it also leaps
while the guest waits for a test's next command: all steps are in one script, and no output leaves
the guest until that has ended.
"""

from contextlib import suppress
from typing import NamedTuple, Sequence

from support.guest import Guest
from support.machine import Machine, Process
from support.product import FrontEnd, Values

_FRAME = """
look() {
    echo "$1" "$(adjtimex | awk '/tv_sec/ { s = $2 } /tv_usec/ { printf "%%d.%%06d", s, $2 }')" \\
        "$(cat /run/out /run/err | grep -c '^{\\|/gauge-page_bytes')" \\
        "$(ls /proc/$pid/task | wc -l)" "${2:-0}" >> /run/looks
}
commands() {
    cat /proc/standin /sys/kernel/debug/rxe_hooks/*/queries 2> /dev/null
}
: > /run/looks
idle=$(commands)
[ -p /run/pipe ] || mkfifo /run/pipe
cat /run/pipe > /run/out &
reader=$!
"$@" > /run/pipe 2> /run/err &
pid=$!
while [ "$(commands)" = "$idle" ] && [ -e /proc/$pid/exe ]; do sleep 0.02; done
%s
kill $pid
wait $pid $reader
cat /run/out
cat /run/err >&2
kill 0
"""


class Look(NamedTuple):
    """What the script saw at `look NAME [NUMBER]`."""

    time: float
    polls: int  # reported so far
    threads: int
    number: int


class Scenario(Machine):
    """A front end started here runs from its first poll to the end of the script.

    The script is busybox's shell, with the front end in $pid and its output's reader in $reader.
    `under` is a prefix that execs the front end, such as env or prlimit.
    """

    has_quick_clock = True

    def __init__(self, guest: Guest, script: str, under: Sequence[str] = ()) -> None:
        super().__init__(guest.shared)
        self._guest = guest
        self._script = _FRAME % script
        self._under = under

    def _spawn(self, argv: list[str]) -> Process:
        return self._guest.start(["busybox", "sh", "-c", self._script, "sh", *self._under, *argv])

    def play(self, front_end: FrontEnd[Values]) -> tuple[list[Values], dict[str, Look]]:
        """Waits for the end, and returns all polls and looks."""
        front_end.process.wait()
        with suppress(EOFError):
            while True:
                front_end.next()
        lines = self._guest.run(["cat", "/run/looks"]).stdout.splitlines()
        return front_end.history, {
            name: Look(float(time), int(polls), int(threads), int(number))
            for name, time, polls, threads, number in map(str.split, lines)
        }
