"""What was released stays: a build may add names, but never lose one."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from support.contract import SECTIONS, describe, read_contract
from support.contract_scene import fixed_scene
from support.machine import Host

pytestmark = pytest.mark.kernel("6.12")

# What has changed on purpose since the release. NEWS gives the upgrade step for each.
WITHDRAWN = {
    # A notification is as grave as its finding.
    "notifications": {("speed falls", "WARNING rdma_port/ib0-1/gauge/link_speed_bps")},
}


@pytest.fixture(scope="module")
def scene(booted_guest):
    # Only a test that fails sees all of these polls.
    with tempfile.TemporaryDirectory() as folder:
        with fixed_scene(Host(Path(folder)), booted_guest, polls=40) as made:
            yield made


@pytest.mark.parametrize("section", SECTIONS)
def test_no_released_name_is_lost(scene, guest, section):
    released, withdrawn = read_contract()[section], WITHDRAWN.get(section, set())
    assert withdrawn < released
    missing = released - withdrawn

    with closing(SECTIONS[section](scene)) as names:
        for name in names:
            missing.discard(name)
            if not missing:
                return

    pytest.fail(f"lost:\n{describe(missing)}")
