"""In this folder, `guest` is one whose clock counts instructions. It has no rxe0."""

import pytest

from support.guest import Guest
from support.netlink_faults import NetlinkFaults
from support.owners import HookedDevice
from support.standin import StandIns


@pytest.fixture(scope="package")
def counting_guest(booted_guest):
    with Guest(booted_guest.kernel.version, icount=True) as guest:
        guest.run("rdma link delete rxe0")
        guest.run("insmod /run/lab/modules/steady_clock.ko")
        yield guest


@pytest.fixture
def guest(counting_guest):
    yield counting_guest
    StandIns(counting_guest).remove_all()
    counting_guest.kill_processes()


@pytest.fixture
def hook0(guest):
    device = HookedDevice(guest, 0)
    yield device
    guest.kill_processes()
    device.remove()


@pytest.fixture
def netlink(guest):
    return NetlinkFaults(guest)
