"""How an adapter really is at some moment, against which the verdict is judged."""

import errno
from typing import NamedTuple

from scenarios.events import LISTINGS
from scenarios.hardware import Adapter


class Truth(NamedTuple):
    names: tuple[str, str]  # of its RDMA device, and its PCI address
    is_rail: bool
    is_virtual: bool
    is_registered: bool
    bond_registration: int  # 0 unless it is a bond, whose speed is not remembered over one
    state: str
    gbps: int  # of all the links that are up
    full_gbps: int
    is_warm: bool  # within 10 degrees of a limit
    is_overheated: bool  # the chip
    has_narrow_pcie: bool
    faults: frozenset[str]  # the sources whose reads fail, hang or are refused
    unreadable: frozenset[str]  # of those, the ones that it has and that a rule needs now
    # The daemon lists ports once, and reads an InfiniBand link's speed when it has retrained.
    is_spared_the_daemon: bool
    events: tuple[str, ...]  # since the boot, also those of its bond's members

    def is_subject(self, subject: str) -> bool:
        return subject.removesuffix(":1") in self.names


def _needed_sources(adapter: Adapter) -> set[str]:
    driver = adapter.model.driver
    if not adapter.is_registered or adapter.model.is_virtual:
        return set()
    needed = {"commands", "state", "pcie", "aer"}
    needed |= {"sensors"} if driver.has_sensors else set()
    needed |= {"devlink"} if driver.reporters else set()
    if adapter.state == "active":
        needed |= {"statistics", "gids"} if adapter.is_ethernet else {"counters", "errors"}
        # A bond has a speed of its own.
        needed |= {"speed"} if len(adapter.members) == 1 else set()
    return needed


def truth_of(adapter: Adapter, events: dict[Adapter, list[str]]) -> Truth:
    members = [link.adapter for link in adapter.members]
    working = [m.link for m in members if m.is_bound and m.is_plugged and m.link.state == "active"]
    faults = {name for name, fault in adapter.faults.items() if fault != errno.EOPNOTSUPP}
    return Truth(
        (adapter.name, adapter.address),
        adapter in adapter.host.rails,
        adapter.model.is_virtual,
        adapter.is_registered,
        adapter.index * (len(members) > 1),
        adapter.state,
        sum(link.gbps for link in working),
        adapter.model.gbps * len(members),
        adapter.celsius["chip"] >= 95 or adapter.celsius["module"] >= 60,
        adapter.celsius["chip"] >= 105,
        adapter.pcie != list(adapter.model.pcie),
        frozenset(adapter.faults),
        frozenset(faults & _needed_sources(adapter)),
        bool(faults & LISTINGS.keys()) or "speed" in faults and not adapter.is_ethernet,
        tuple(event for member in members for event in events.get(member, [])),
    )
