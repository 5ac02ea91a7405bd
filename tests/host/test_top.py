"""--top, in tmux."""

import re

import pytest

from support.product import PATIENT, RDMASTAT, rdmastat
from support.tmux import PROMPT, Terminal
from support.traffic import Traffic
from support.tree import write


@pytest.fixture
def ports(tree):
    counters = dict(tx_bytes=0, rx_bytes=0)
    return [tree.add_port(f"mlx5_{n}", hw_counters=counters) for n in range(32)]


@pytest.fixture
def terminal(host):
    return Terminal(host, host.folder(), 80, 24)


def top(terminal, tree, *args):
    """Starts it, and returns the first screen that has ports."""
    terminal.run(RDMASTAT, "--top", "--root", tree.root, *PATIENT, *args, then="; echo status $?")
    return terminal.until(lambda screen: any(line.startswith("PORT") for line in screen))


def shown(screen):
    return [match[1] for line in screen if (match := re.match(r"(mlx5_\d+):1 +[A-Z]+ ", line))]


def is_filled(screen, columns, lines):
    """It fits, uses the last line, and each port is either shown or counted."""
    left_out = f"{32 - len(shown(screen))} of 32 ports not shown"
    return len(screen) == lines and max(map(len, screen)) <= columns and screen[-1] == left_out


def test_it_is_cut_to_the_window_and_follows_a_resize_before_the_next_poll(terminal, tree, ports):
    top(terminal, tree, "1h")
    terminal.until(lambda screen: is_filled(screen, 80, 24))

    terminal.resize(120, 40)
    screen = terminal.until(lambda screen: len(shown(screen)) == 32)
    assert "not shown" not in str(screen) and "PORT       STATE   SPEED" in str(screen)

    terminal.resize(60, 10)
    terminal.until(lambda screen: is_filled(screen, 60, 10))

    terminal.resize(120, 40)
    terminal.until(lambda screen: len(shown(screen)) == 32)
    terminal.press("C-c")
    assert not shown(terminal.until(lambda screen: "status 0" in screen))


def test_busy_ports_come_first_and_are_redrawn_in_place(terminal, tree, ports):
    rates = {ports[29] / "hw_counters/rx_bytes": 1e10, ports[17] / "hw_counters/tx_bytes": 1e5}
    top(terminal, tree, 0.3)

    with Traffic(rates):
        terminal.until(lambda screen: shown(screen)[:3] == ["mlx5_29", "mlx5_17", "mlx5_0"])
    screen = terminal.until(lambda screen: shown(screen)[:2] == ["mlx5_0", "mlx5_1"])

    assert is_filled(screen, 80, 24)


@pytest.mark.parametrize("key, status", [("C-c", 0), ("C-\\", 131), (None, 0)])
def test_the_terminal_is_left_as_it_was_found(terminal, tree, ports, key, status):
    terminal.type("ulimit -c 0; echo earlier output; read -r")
    terminal.until(lambda screen: "earlier output" in screen)
    before = terminal.modes()
    terminal.press("Enter")

    count = [] if key else [2]
    command = [RDMASTAT, "--top", "--root", tree.root, 0.2, *count]
    terminal.run(*command, then="; echo status $?; read -r")
    if key:
        terminal.until(shown)
        assert terminal.modes().startswith("alternate=1 cursor=0")
        terminal.press(key)

    screen = terminal.until(lambda screen: f"status {status}" in screen)
    assert "earlier output" in screen and not shown(screen)
    assert terminal.modes() == before and before.startswith("alternate=0 cursor=1")


def test_ctrl_z_gives_the_screen_back_and_fg_takes_it_again(terminal, tree, ports):
    terminal.run(RDMASTAT, "--top", "--root", tree.root, *PATIENT, "1h")
    for _ in range(2):
        terminal.until(lambda screen: is_filled(screen, 80, 24))
        terminal.press("C-z")
        terminal.until(lambda screen: PROMPT in screen and not shown(screen))
        assert terminal.modes().startswith("alternate=0 cursor=1")
        terminal.type("fg")


def test_an_event_shows_on_the_last_line_and_again_afterwards(terminal, tree, ports):
    event = r"rdmastat: \d{4}-\d\d-\d\d \d\d:\d\d:\d\d: mlx5_3:1 is down"
    top(terminal, tree, 0.1)

    write(ports[3], {"state": "1: DOWN"})

    screen = terminal.until(lambda screen: re.match(event, screen[-1]))
    assert len(screen) == 24 and re.match(r"\d{4}-", screen[0])
    assert screen[1].startswith("RDMA CRITICAL: mlx5_3:1 down") and shown(screen)[0] == "mlx5_3"
    terminal.press("C-c")
    screen = terminal.until(lambda screen: "status 0" in screen)
    assert len([line for line in screen if re.match(event, line)]) == 1


def test_without_a_device_it_says_so_and_keeps_looking(terminal, tree):
    terminal.run(RDMASTAT, "--top", "--root", tree.root, 0.1)
    terminal.until(lambda screen: "no RDMA device found" in str(screen))
    tree.add_port("mlx5_0")
    terminal.until(shown)


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "needs a terminal"),
        (["-f", "json"], "does not go with"),
        (["--since", "/dev/null"], "does not go with"),
        (["--check"], "does not go with"),
        (["-o", "/dev/null"], "does not go with"),
    ],
)
def test_wrong_uses_are_refused(host, tree, args, words):
    result = rdmastat(host, "--top", "--root", tree.root, *args, check=False)
    assert (result.status, result.stdout) == (2, "") and words in result.stderr
