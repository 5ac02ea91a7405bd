"""Fixtures of the system tests. A test that uses a guest runs once on each kernel."""

import shutil
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from support.guest import Guest
from support.kernel import FLAVOURS
from support.machine import Host
from support.product import BUILD, MEASURES_COVERAGE, PLUGIN
from support.standin import StandIns
from support.tree import Tree


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kernel", action="append", choices=FLAVOURS, help="default: all of them")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "kernel(VERSION): runs on that kernel only")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "booted_guest" in metafunc.fixturenames:
        kernels = metafunc.config.getoption("kernel") or list(FLAVOURS)
        metafunc.parametrize("booted_guest", kernels, indirect=True, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def kernel_of(item: pytest.Item) -> str:
        return item.callspec.params.get("booted_guest", "") if hasattr(item, "callspec") else ""

    def wanted(item: pytest.Item) -> bool:
        return all(kernel_of(item) in mark.args for mark in item.iter_markers("kernel"))

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    # Each kernel boots once.
    items[:] = sorted(filter(wanted, items), key=kernel_of)


@pytest.fixture(scope="session")
def booted_guest(request: pytest.FixtureRequest) -> Iterator[Guest]:
    """The guest that all tests of one kernel share; for fixtures that outlive a test."""
    with Guest(request.param, host_network=True, memory_mib=3072) as guest:
        guest.open_to_all(PLUGIN.parent)
        yield guest
        if MEASURES_COVERAGE:
            # The guest has added its counts to the host's, but only in its own memory.
            archive = guest.shared / "coverage.tar"
            guest.run(f"cd '{BUILD}' && find . -name '*.gcda' | tar -c -T - -f '{archive}'")
            shutil.unpack_archive(archive, BUILD)


@pytest.fixture
def guest(booted_guest: Guest) -> Iterator[Guest]:
    """The shared guest. What the test starts in it is killed afterwards."""
    earlier = list(booted_guest.processes)
    yield booted_guest
    booted_guest.kill_processes(keep=earlier)


@pytest.fixture
def standins(guest: Guest) -> Iterator[StandIns]:
    """Stand-in adapters, which are released and removed after the test."""
    adapters = StandIns(guest)
    yield adapters
    adapters.remove_all()


@pytest.fixture
def host() -> Iterator[Host]:
    """This machine. What the test starts on it is killed afterwards."""
    # Unlike tmp_path, this folder is open to a process that has dropped root.
    with tempfile.TemporaryDirectory(prefix="rdma-test-") as folder:
        Path(folder).chmod(0o755)
        machine = Host(Path(folder))
        yield machine
        machine.kill_processes()


@pytest.fixture
def tree(host: Host) -> Tree:
    """An empty saved tree on the host."""
    return Tree(host.folder())
