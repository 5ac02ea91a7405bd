"""A week in which nothing goes wrong, as a scenario that allows no finding."""

from pathlib import Path
from random import Random

from scenarios import catalogue
from scenarios.hardware import Adapter, Host

DAYS = 7
BOOT_DAYS = 0, 3, 6
# What any port counts on a busy fabric, through no fault of its node, and the most in one job.
NOISE = {
    "port_xmit_wait": 2**32,
    "port_xmit_discards": 50,
    "port_rcv_remote_physical_errors": 5,
    "symbol_error": 2,
    "local_ack_timeout_err": 5,
    "out_of_sequence": 5,
    "np_ecn_marked_roce_packets": 10**7,
    "rx_pause_ctrl_phy": 10**6,
    "to_retransmits": 5,
    "rx_pfc_frames": 10**6,
    "rx_drops": 20,
}


def _quiet(time: str) -> str:
    return f"throughout {time}: fine"


def _names(adapters: list[Adapter]) -> str:
    return ",".join(adapter.name for adapter in adapters)


def _boot(host: Host, day: int) -> list[str]:
    """Links train before anyone looks. Then udev renames a device, and the rails get their MTU."""
    rail = host.rails[0]
    jumbo = _names([adapter for adapter in host.rails if adapter.is_ethernet])
    lines = ["reboot"] * (day > 0) + [f"rename {rail.name} {rail.name}"]
    lines += [f"mtu {jumbo} 1500"] * bool(jumbo)
    lines += ["flap rails 2", "damage rails 40"] if rail.model.driver.counters else []
    lines += [_quiet("20s"), f"rename {rail.name} rdma_rail0", _quiet("20s")]
    for size in (4200, 8000, 9000) if jumbo else ():
        lines += [f"mtu {jumbo} {size}", _quiet("20s")]
    return lines


def _job(host: Host, random: Random) -> list[str]:
    lines = ["prolog", f"traffic {random.randint(1, 95)}", _quiet("2m")]
    for rail in random.sample(host.rails, 2):
        driver = rail.model.driver
        names = f"{driver.counters} {driver.hw_counters}".split()
        names += driver.statistics.split() if rail.is_ethernet else []
        lines += [
            f"count {rail.name} {n} {random.randint(1, NOISE[n])}" for n in NOISE if n in names
        ]
        lines += [f"aer {rail.name} correctable {random.randint(1, 20)}"]
        lines += [f"heat {rail.name} chip {random.randint(55, 94)}"]
        lines += [f"heat {rail.name} module {random.randint(45, 69)}"]
    return lines + [_quiet("3m"), "by-hand: fine", "epilog: neither", "traffic 0"]


def _pods(host: Host, random: Random) -> list[str]:
    """Virtual functions are made, given to pods, taken back and removed."""
    functions = [adapter for adapter in host.adapters if adapter.physfn]
    if not functions:
        return []
    every, some = _names(functions), _names(random.sample(functions, len(functions) // 2))
    steps = [f"plug {every}", f"enter-pod {some}", f"addresses {some} ipv6 ipv4", f"reload {some}"]
    steps += [f"addresses {some}", f"leave-pod {some}", f"begin-unplug {every}", f"unplug {every}"]
    return [line for step in steps for line in (step, _quiet("20s"))]


def _servicing(host: Host) -> list[str]:
    """Azure takes the front end's function away, and gives it back, several times in a row."""
    masters = {name for name, master in host.masters.items() if not master.mode}
    taken = _names([adapter for adapter in host.adapters if adapter.link.master in masters])
    once = [f"unplug {taken}", _quiet("40s"), f"plug {taken}", _quiet("40s")]
    return once * 3 if taken else []


def of_host(name: str, seed: int = 0, expect: str = "") -> list[str]:
    host, random = catalogue.build(name), Random(seed)
    lines = [f"host {name}", "interval 20s"] + [f"option Expect {expect}"] * bool(expect)
    for day in range(DAYS):
        lines += _boot(host, day) if day in BOOT_DAYS else ["restart-daemon"] * (day == 2)
        for part in _job(host, random), _pods(host, random), _servicing(host):
            lines += [*part, "sleep 8h", _quiet("20s")]
    return lines


def of_tree(root: Path, expect: str = "") -> list[str]:
    """Only time, traffic and boots. The verdict may be unknown, since a tree may lack any file."""
    lines = [f"tree {root}"] + [f"option Expect {expect}"] * bool(expect)
    for day in range(DAYS):
        lines += ["reboot"] * (day in BOOT_DAYS[1:]) + ["throughout 24h: no finding"]
    return lines
