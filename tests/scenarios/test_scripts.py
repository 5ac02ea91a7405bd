"""Each scenario in scripts/ goes as its lines claim, and keeps every property."""

from pathlib import Path

import pytest

from scenarios import script

SCENARIOS = {
    f"{path.stem}: {title}": lines
    for path in sorted(Path(__file__).with_name("scripts").glob("*.txt"))
    for title, lines in script.read(path).items()
}
PULLED_CABLE = ["host infiniband", "wait 1m", "down mlx5_2"]


@pytest.mark.parametrize("title", SCENARIOS)
def test_scenario(title: str) -> None:
    found = script.play(SCENARIOS[title])
    assert not found, script.annotate(SCENARIOS[title], found)


@pytest.mark.parametrize(
    "claims",
    [
        ["after 10s: fine"],
        ["after 10s: warning down mlx5_2:1"],
        ["wait 10s", "up mlx5_2", "throughout 25h: fine"],
        ["wait 10s", "sent: nothing"],
        ["wait 10s", "says: replace the adapter"],
        ["wait 10s", "in-service"],
        ["wait 10s", "daemon: fine"],
        ["by-hand: fine"],
        ["prolog", "wait 10s", "epilog: victim"],
    ],
)
def test_a_false_claim_fails(claims: list[str]) -> None:
    lines = PULLED_CABLE + claims
    assert {(b.promise, b.line) for b in script.play(lines)} == {("claim", len(lines) - 1)}
