"""What can happen to an adapter, and what the kernel then shows.

In a scenario, each function here is a line: its name, the adapters, and its further arguments.
"""

import errno
from typing import Callable

from scenarios.drivers import ERROR_BITS
from scenarios.hardware import Adapter, Host, Link
from scenarios.sysfs import HANG, RTNL

EVENTS: dict[str, Callable[..., None]] = {}
# The directories whose listing can fail, with all that lies below them.
LISTINGS = {"listing": "ports", "counter-listing": "ports/1/counters"}


def event(function: Callable[..., None]) -> Callable[..., None]:
    EVENTS[function.__name__.replace("_", "-")] = function
    return function


@event
def down(adapter: Adapter) -> None:
    """The cable is pulled."""
    if adapter.link.state != "down":
        adapter.link.fall()
    adapter.link.state = "down"


@event
def init(adapter: Adapter) -> None:
    """The link is up, and no subnet manager has activated the port."""
    adapter.link.state = "init"


@event
def up(adapter: Adapter) -> None:
    adapter.link.state = "active"


@event
def flap(adapter: Adapter, times: str = "1") -> None:
    """The link falls and comes back, too quickly for a poll to see it down."""
    for _ in range(int(times) if adapter.link.state != "down" else 0):
        adapter.link.fall()


@event
def speed(adapter: Adapter, gbps: str) -> None:
    """A link that is up has to fall before it can train to another speed."""
    if adapter.index and adapter.link.gbps != int(gbps):
        flap(adapter)
    adapter.link.gbps = int(gbps)


@event
def count(adapter: Adapter, name: str, rise: str) -> None:
    """A counter or an ethtool statistic rises, by the kernel's name."""
    driver = adapter.model.driver
    names = f"{driver.counters} {driver.hw_counters} {driver.device_counters} {driver.statistics}"
    if name not in names.split():
        raise ValueError(f"{driver.name} has no counter {name}")
    adapter.link.counts[name] += int(rise)


@event
def damage(adapter: Adapter, errors: str) -> None:
    """This link's own cable makes errors."""
    for name in adapter.model.driver.damage.split() if adapter.is_ethernet else ["symbol_error"]:
        count(adapter, name, errors)


@event
def clear(adapter: Adapter) -> None:
    """perfquery -R"""
    for name in adapter.model.driver.counters.split():
        del adapter.link.counts[name]


@event
def raw_ber(adapter: Adapter, rate: str) -> None:
    adapter.link.raw_ber = float(rate)


@event
def pause(adapter: Adapter, percent: str) -> None:
    """The port pauses its switch for this share of the time."""
    adapter.link.paused_share = int(percent) / 100


@event
def mtu(adapter: Adapter, size: str) -> None:
    adapter.link.mtu = int(size)
    model = adapter.model
    adapter.link.counts["carrier"] += model.driver.tuning_drops_carrier or model.is_virtual


@event
def pfc(adapter: Adapter, priority: str) -> None:
    adapter.link.pfc_priority = int(priority)


@event
def pkeys(adapter: Adapter, *keys: str) -> None:
    adapter.pkeys = list(keys)


@event
def addresses(adapter: Adapter, *kinds: str) -> None:
    """The netdev's routable addresses, in the order of its GID table: ipv4, ipv6, or none."""
    adapter.addresses = list(kinds)


@event
def unload(adapter: Adapter) -> None:
    """The driver lets go of the function, or fails to probe it."""
    adapter.is_bound = False
    adapter.link.counts.clear()


@event
def load(adapter: Adapter) -> None:
    adapter.is_bound = True


@event
def unregister(adapter: Adapter) -> None:
    """The RDMA device goes, and the netdev stays."""
    adapter.has_device = False


@event
def reload(adapter: Adapter) -> None:
    """The adapter is reset, and back before the next poll, with its counters at 0."""
    was_bound = adapter.is_bound
    unload(adapter)
    adapter.host.show(adapter)
    adapter.is_bound = was_bound


@event
def firmware(adapter: Adapter, version: str) -> None:
    adapter.firmware = version
    reload(adapter)


@event
def unplug(adapter: Adapter) -> None:
    """The function leaves the bus."""
    adapter.is_plugged = False
    adapter.counts.clear()
    adapter.link.counts.clear()


@event
def begin_unplug(adapter: Adapter) -> None:
    adapter.is_leaving = True


@event
def plug(adapter: Adapter, address: str = "") -> None:
    adapter.is_plugged, adapter.is_leaving = True, False
    if address:
        adapter.place(address)


@event
def rename(adapter: Adapter, name: str) -> None:
    adapter.name = name
    adapter.device.rename(name)


@event
def enter_pod(adapter: Adapter) -> None:
    """The netdev moves to another network namespace."""
    adapter.link.is_in_pod = True


@event
def leave_pod(adapter: Adapter) -> None:
    adapter.link.is_in_pod = False


@event
def uverbs(adapter: Adapter, presence: str) -> None:
    adapter.has_uverbs = {"on": True, "off": False}[presence]


@event
def pcie(adapter: Adapter, gts: str, lanes: str, hop: str = "0") -> None:
    """A link retrains. Hop 0 is the card's own."""
    adapter.pcie[int(hop)] = float(gts), int(lanes)


@event
def aer(adapter: Adapter, name: str, errors: str, where: str = "card") -> None:
    """PCIe errors, counted by the card or by the bridge above it."""
    kind, bit = {
        "correctable": ("correctable", "RxErr"),
        "unsupported": ("nonfatal", "UnsupReq"),
        "nonfatal": ("nonfatal", "CmpltTO"),
        "fatal": ("fatal", "CmpltTO"),
    }[name]
    adapter.counts[f"{where} {kind} {bit}"] += int(errors)


@event
def devlink(adapter: Adapter, reporter: str) -> None:
    """A health reporter counts an error."""
    adapter.counts[reporter] += 1


@event
def heat(adapter: Adapter, sensor: str, celsius: str) -> None:
    """The `chip` has its limit at 105, and the `module` at 70."""
    adapter.celsius[sensor] = float(celsius)


@event
def label_module(adapter: Adapter, label: str) -> None:
    adapter.module_label = label


def _sources(adapter: Adapter) -> dict[str, list[str]]:
    port, function = f"{adapter.device.path}/ports/1", adapter.function.path
    netdev = f"{function}/net/{adapter.link.netdev}"
    sources = {
        "state": [f"{port}/{name}" for name in ("state", "phys_state", "lid", "sm_lid")],
        "speed": [f"{port}/rate", f"{netdev}/speed"],
        "counters": [f"{port}/counters", f"{port}/hw_counters"],
        "errors": [f"{port}/counters/{name}" for name in ("symbol_error", "port_rcv_errors")],
        "statistics": [f"/kernel/ethtool/{adapter.link.netdev}"],
        "sensors": [f"{function}/hwmon/hwmon{adapter.number}/temp{n}_input" for n in (1, 2)],
        "pcie": [f"{function}/current_link_{what}" for what in ("speed", "width")],
        "aer": [f"{function}/aer_dev_{kind}" for kind in ("correctable", "nonfatal", "fatal")],
        "devlink": [f"/kernel/devlink/{adapter.address}"],
        "gids": [f"{port}/gids"],
    }
    commands = "state", "speed", "counters", "statistics", "sensors"
    sources["commands"] = [path for name in commands for path in sources[name]]
    # ethtool needs that lock, and so does any query of a port on some drivers.
    sources["rtnl"] = [f"{netdev}/speed"]
    if adapter.model.driver.queries_under_rtnl:
        sources["rtnl"] += [f"{port}/rate", *sources["state"]]
    return sources


def show_faults(adapter: Adapter) -> None:
    """A fault outlasts the files that show it, so this follows each change of them."""
    sources = _sources(adapter)
    faults = {path: 0 for paths in sources.values() for path in paths}
    faults |= {
        path: fault for name, fault in adapter.faults.items() for path in sources.get(name, [])
    }
    for path, fault in faults.items():
        adapter.host.sysfs.send("fail", path, fault)
    for name, folder in LISTINGS.items():
        adapter.host.sysfs.send(
            "bar", f"{adapter.device.path}/{folder}", adapter.faults.get(name, 0)
        )


@event
def fail(adapter: Adapter, source: str = "commands", fault: int = errno.EIO) -> None:
    """Reads of a source give EIO. `commands` is all that the firmware answers."""
    if source not in [*_sources(adapter), *LISTINGS]:
        raise ValueError(f"{source} is no source")
    adapter.faults[source] = fault


@event
def refuse(adapter: Adapter, source: str) -> None:
    """The driver does not support a source."""
    fail(adapter, source, errno.EOPNOTSUPP)


@event
def hang(adapter: Adapter, source: str = "commands") -> None:
    fail(adapter, source, HANG)


@event
def heal(adapter: Adapter) -> None:
    """No read fails or hangs in the driver any more."""
    if adapter.faults:
        adapter.faults = {"rtnl": RTNL} if "rtnl" in adapter.faults else {}
        show_faults(adapter)


def repair(adapter: Adapter) -> None:
    """Undo all that an event can do to a working adapter, but for its name."""
    for undo in heal, plug, load, up, leave_pod:
        undo(adapter)
    for name, bits in ERROR_BITS.items():
        if adapter.link.counts[name] >= 2**bits - 1:
            del adapter.link.counts[name]
    speed(adapter, str(adapter.model.gbps))
    adapter.link.mtu, adapter.link.pfc_priority = Link(adapter, "").mtu, 3
    adapter.link.raw_ber, adapter.link.paused_share = 1e-11, 0
    adapter.addresses, adapter.pkeys = ["ipv4"], ["0xffff"]
    adapter.pcie, adapter.celsius = list(adapter.model.pcie), {"chip": 61, "module": 48}


def hold_rtnl(host: Host, is_held: bool) -> None:
    """Another program takes the RTNL lock, or gives it back."""
    host.sysfs.send("fail", "/kernel/rtnl", RTNL if is_held else 0)
    for adapter in host.adapters:
        if adapter.is_ethernet and is_held:
            adapter.faults["rtnl"] = RTNL
        elif adapter.faults.pop("rtnl", 0):
            show_faults(adapter)
