"""A quick share of the random sequences; `tests/scenarios/run random 10000` plays more."""

import pytest

from scenarios import script, sequences

SEEDS_A_TEST = 50


@pytest.mark.parametrize("first", range(0, 300, SEEDS_A_TEST))
def test_every_property_holds(first: int) -> None:
    for seed in range(first, first + SEEDS_A_TEST):
        lines = sequences.generate(seed)
        for breach in script.play(lines):
            short = sequences.shrink(lines, breach)
            pytest.fail(f"# Seed {seed}\n{script.annotate(short, script.play(short))}")


def test_a_failing_scenario_shrinks_to_the_lines_that_matter() -> None:
    lines = ["host roce", "wait 1m", "heat mlx5_0 chip 80", "mtu rails 9000", "unplug mlx5_1"]
    lines += ["wait 10s", "sent: nothing", "plug mlx5_1", "wait 10s"]
    [breach] = script.play(lines)
    short = ["host roce", "wait 1m", "unplug mlx5_1", "wait 10s", "sent: nothing"]
    assert sequences.shrink(lines, breach) == short
