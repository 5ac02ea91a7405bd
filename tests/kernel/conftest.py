"""Fixtures for tests of the owners of RDMA objects."""

import pytest

from support.owners import HookedDevice


@pytest.fixture
def add_hooked(guest):
    """Makes a hooked Soft-RoCE device: by default the next of hook0, hook1 and so on."""
    devices = []

    def add(number=None):
        devices.append(HookedDevice(guest, len(devices) if number is None else number))
        return devices[-1]

    earlier = list(guest.processes)
    yield add
    # A process in a held dump can't die, and rxe waits for its users before it goes.
    for device in devices:
        device.set(hold_from=0, hold_set=0)
    guest.kill_processes(keep=earlier)
    for device in devices:
        device.remove()


@pytest.fixture
def hook0(add_hooked):
    return add_hooked()
