"""No healthy host has a finding in a week of its ordinary life."""

import pytest

from scenarios import catalogue, events, ordinary_life, script
from support.machine import Host


@pytest.mark.parametrize("name", catalogue.REAL_HOSTS)
@pytest.mark.parametrize("has_expect", [False, True])
def test_a_host_of_the_catalogue(name: str, has_expect: bool) -> None:
    expect = catalogue.build(name).expect if has_expect else ""
    lines = ordinary_life.of_host(name, seed=has_expect, expect=expect)
    found = script.play(lines)
    assert not found, script.annotate(lines, found)


def test_a_saved_tree_passes_unless_it_has_a_fault(host: Host) -> None:
    saved = catalogue.save("infiniband", root := host.folder())
    assert script.play(ordinary_life.of_tree(root)) == []
    events.down(saved.rails[0])
    saved.show()
    saved.sysfs.save(root)
    assert "warning down mlx5_0:1" in script.play(ordinary_life.of_tree(root))[0].text
