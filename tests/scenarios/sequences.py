"""Seeded random scenarios, and the shortest form of one that fails."""

from random import Random

from scenarios import catalogue
from scenarios.hardware import Adapter
from scenarios.properties import LONGEST_HOLD_POLLS, Breach
from scenarios.script import play

EVENTS_A_SEQUENCE = 8
# Neither divides ten minutes or an hour, so no poll falls on the very moment that a finding ends.
QUICK_SECONDS, SLOW_SECONDS = 13, 61

# Each fault with its repair. {} is the adapter, and a|b is a choice.
ON_ANY_ADAPTER = [
    ("down {}", "up {}"),
    ("down {}", "up {}"),
    ("flap {} 1|1|2|3", ""),
    ("unload {}", "load {}"),
    ("unplug {}", "plug {}"),
    ("reload {}", ""),
    ("count {} req_transport_retries_exceeded 1", ""),
    ("rename {} a{}|b{}", ""),
    ("hang {}", "heal {}"),
    ("fail {} commands|state|speed|counters|sensors|pcie|aer|statistics|errors", "heal {}"),
    ("fail {} commands|state|pcie|gids|devlink|listing|counter-listing", "heal {}"),
]
ON_A_CARD = [
    ("speed {} 100", "speed {} {gbps}"),
    ("damage {} 5|50|500", ""),
    ("heat {} chip 99.5|101|106", "heat {} chip 61"),
    ("heat {} module 67|72", "heat {} module 48"),
    ("pcie {} 8|16|32 8 0|1", "pcie {} 32 16 0;pcie {} 32 16 1"),
    ("aer {} correctable 20|500", ""),
    ("aer {} nonfatal|fatal|unsupported 1", ""),
    ("devlink {} fw|fw_fatal", ""),
]
ON_INFINIBAND = [
    ("init {}", "up {}"),
    ("count {} link_error_recovery|port_rcv_errors|local_link_integrity_errors 1|200", "clear {}"),
    ("count {} symbol_error 70000", "clear {}"),
]
ON_ETHERNET = [
    ("addresses {}", "addresses {} ipv4"),
    ("mtu {} 1500", "mtu {} 9000"),
    ("rtnl held", "rtnl free"),
    ("count {} rx_crc_errors_phy|tx_pause_storm_error_events 1|200", ""),
]
ON_A_VIRTUAL_FUNCTION = [("enter-pod {}", "leave-pod {}")]


def _faults_of(adapter: Adapter) -> list[tuple[str, str]]:
    if adapter.physfn:
        return ON_ANY_ADAPTER + ON_A_VIRTUAL_FUNCTION
    if not adapter.has_device:
        return ON_ANY_ADAPTER[:3] + ON_A_CARD[:2]
    return ON_ANY_ADAPTER + ON_A_CARD + (ON_ETHERNET if adapter.is_ethernet else ON_INFINIBAND)


def generate(seed: int) -> list[str]:
    """Faults come, overlap and are repaired. At the end all are, and a day passes."""
    random = Random(seed)
    name = list(catalogue.SMALL_HOSTS)[seed % len(catalogue.SMALL_HOSTS)]
    host = catalogue.build(name)
    interval = random.choice([QUICK_SECONDS, SLOW_SECONDS, SLOW_SECONDS])
    lines = [f"host {name}", f"interval {interval}s"]
    lines += ["without-netlink"] * (random.random() < 0.2)
    with_a_spare = f"{len(host.rails) - 1}x{host.expect.split('x')[1]}"
    lines += [f"option Expect {random.choice([host.expect, with_a_spare])}"] * (
        random.random() < 0.5
    )
    lines += ["option Preset lean"] * (random.random() < 0.3)
    # Faults matter most where they meet, so most hit the same few adapters.
    targets = random.sample(host.adapters, 2) * 4 + host.adapters
    is_hasty = random.random() < 0.3
    repairs: list[str] = []
    for number in range(EVENTS_A_SEQUENCE):
        if number or random.random() < 0.8:
            if random.random() < 0.15:
                lines.append(f"starve {random.choice([100, random.randint(1, 100)])}")
            polls = 1 if is_hasty else 2 if interval == SLOW_SECONDS else 6
            lines.append(f"wait {polls * interval}s")
        if number and random.random() < 0.12:
            lines.append(random.choice(["sleep 11m", "sleep 61m", "sleep 25h", "reboot"]))
            lines.append(f"wait {polls * interval}s")
        if repairs and random.random() < 0.35:
            lines += repairs.pop(random.randrange(len(repairs))).split(";")
            continue
        adapter = random.choice(targets)
        fault, repair = (
            text.replace("{}", adapter.name).replace("{gbps}", str(adapter.model.gbps))
            for text in random.choice(_faults_of(adapter))
        )
        lines.append(" ".join(random.choice(word.split("|")) for word in fault.split()))
        repairs += filter(None, [repair])
    return lines + [f"wait {6 * QUICK_SECONDS}s", *ENDING]


ENDING = ["repair", "wait 122s", "sleep 25h", "wait 122s", f"settle {LONGEST_HOLD_POLLS + 1}"]


def shrink(lines: list[str], breach: Breach) -> list[str]:
    """Drop each line without which the same property still fails."""
    kept = len(ENDING) if breach.line == len(lines) - 1 else 0
    lines = lines[: breach.line + 1] if breach.line else lines
    for _ in range(2):
        for number in range(len(lines) - kept - 1, 0, -1):
            shorter = lines[:number] + lines[number + 1 :]
            if any(other.promise == breach.promise for other in play(shorter)):
                lines = shorter
    return lines
