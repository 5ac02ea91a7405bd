"""Soak the plugin in real collectd: descriptors, threads and memory have to end flat.

The run has rounds of chaos. After each, the host returns to the state in which it began,
and the daemon is measured there. The end may not exceed the highest of the first half.
"""

import argparse
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from soak.chaos import Chaos
from support.guest import Guest
from support.kernel import FLAVOURS, build_program
from support.machine import TIMEOUT
from support.product import PLUGIN, Collectd

POLLS = {"plain": 20_000, "address": 300, "thread": 300}
# A daemon that can't keep up starves the programs that make the chaos.
INTERVALS = {"plain": 0.025, "address": 0.3, "thread": 0.3}
RUNTIMES = {"address": "libasan.so", "thread": "libtsan.so"}
POLLS_PER_ROUND = 2000
READINGS = 10

# Everything is dispatched, but only what shows that the plugin is at work is written. By
# default collectd's write queue has no bound, and grows whenever the guest is starved of CPU.
WRITING = """
WriteQueueLimitLow 8000
WriteQueueLimitHigh 8000
LoadPlugin match_regex
<Chain "PostCache">
  <Rule>
    <Match "regex">
      TypeInstance "^(page_bytes|responding|processes|busy_percent|health|temperature_celsius)$"
    </Match>
    Target "write"
  </Rule>
  Target "stop"
</Chain>
"""

# One reading from each source. With all of them, most of the time goes to collectd itself.
LONG_RUN_METRICS = """
Metric "tx_bytes" "only_on_*" "commands" "state" "tx_peak_bps" "responding" "page_bytes"
Metric "qp" "processes" "exclusive_tx_bytes" "gpu_percent" "busy_percent"
Metric "health" "temperature_celsius" "rx_drops" "retries_exceeded" "sq_pkts" "memlock_percent"
"""


class Usage(NamedTuple):
    polls: int
    descriptors: int
    threads: int
    heap_kib: int
    resident_kib: int


# What the second half may add. Over 10,000 polls, a leak of malloc's smallest block is five times
# this much heap. Resident memory swings with the length of collectd's write queue.
SLACK = Usage(polls=sys.maxsize, descriptors=0, threads=0, heap_kib=64, resident_kib=8 << 10)


@dataclass
class Outcome:
    usage: list[Usage] = field(default_factory=list)
    events: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def environment(mode: str, folder: Path) -> dict[str, str]:
    if mode == "plain":
        meter = build_program("heap_meter", "-shared", "-fPIC", folder=Path(__file__).parent)
        # Free blocks in a thread's cache would count as used.
        return {"LD_PRELOAD": str(meter), "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}

    # collectd itself is not instrumented, so the runtime has to be loaded ahead of it.
    runtime = subprocess.check_output(["gcc", f"-print-file-name={RUNTIMES[mode]}"], text=True)
    options = f"log_path={folder}/report:exitcode=0:stack_trace_format='#%n %f %S in %m'"
    return {"LD_PRELOAD": runtime.strip(), "ASAN_OPTIONS": options, "TSAN_OPTIONS": options}


def sanitizer_findings(folder: Path) -> list[str]:
    """Those in which the plugin has a part: collectd has leaks and races of its own."""
    text = "".join(path.read_text(errors="replace") for path in folder.glob("report.*"))
    findings = re.split(r"(?m)^(?=WARNING: |=+\d+=+ERROR: |(?:Direct|Indirect) leak)", text)
    return [f for f in findings if PLUGIN.name in f or "ERROR: AddressSanitizer" in f]


def measure(collectd: Collectd) -> Usage:
    folder = f"/proc/{collectd.process.pid}"
    text = collectd.machine.run(f"cat {folder}/status /run/heap; ls {folder}/fd | wc -l").stdout
    found = {name: int(number) for name, number in re.findall(r"(\w+):\s+(\d+)", text)}
    descriptors, heap_kib = int(text.split()[-1]), found.get("Heap", 0) // 1024
    # Without the heap meter there is a sanitizer, which keeps freed memory resident.
    resident_kib = found["RssAnon"] if heap_kib else 0
    return Usage(len(collectd.history), descriptors, found["Threads"], heap_kib, resident_kib)


def at_rest(collectd: Collectd, limit: Usage | None) -> Usage:
    """The lowest of several readings, since a poll in progress holds files and memory.

    Readings go on for a while if they are above the limit: a leak would stay there.
    """
    collectd.fresh()
    collectd.until(
        lambda poll: [v for k, v in poll.items() if k.endswith("-responding")] == [1, 1]
        and poll["rdma_gpu-0/gauge-busy_percent"]
    )
    give_up = time.monotonic() + TIMEOUT
    lowest, readings = measure(collectd), 1
    while readings < READINGS or (limit and excess(lowest, limit) and time.monotonic() < give_up):
        catch_up(collectd)
        lowest = Usage(*(min(pair) for pair in zip(lowest, measure(collectd))))
        readings += 1
    return lowest


def excess(usage: Usage, limit: Usage) -> list[str]:
    return [
        f"{name} grew to {value}, past {most}"
        for name, value, most in zip(Usage._fields, usage, limit)
        if value > most
    ]


def unseen(collectd: Collectd) -> list[str]:
    """A plugin that reported nothing would be flat too."""
    seen = {f"{name}={value:g}" for poll in collectd.history for name, value in poll.items()}
    signs = {
        "a new adapter": r"rdma_device-come\d+/gauge-responding=1",
        "a renamed adapter": r"rdma_device-renamed\d+/",
        "a hung adapter": r"rdma_device-(come|renamed)\d+/gauge-responding=0",
        "a port's finding": r"rdma_port-(come|card|renamed)\d+-1/gauge-health=[12]",
        "a temperature": r"rdma_device-card\d+/gauge-temperature_celsius=",
        "a job": r"rdma_by_job-\d+/gauge-processes=1",
    }
    return [
        f"no poll showed {what}"
        for what, pattern in signs.items()
        if not any(re.match(pattern, sign) for sign in seen)
    ]


def catch_up(collectd: Collectd) -> None:
    """Reads at least one poll, and all that have come meanwhile."""
    collectd.next()
    with suppress(TimeoutError):
        while True:
            collectd.next(timeout=0.001)


def run_round(chaos: Chaos, collectd: Collectd, until_polls: int) -> None:
    while True:
        for _ in chaos.events():
            catch_up(collectd)
            collectd.next()
        if len(collectd.history) >= until_polls:
            return chaos.calm()


def soak(
    guest: Guest, polls: int, interval: float, mode: str, seed: int, slack: Usage = SLACK
) -> Outcome:
    rounds = max(2, polls // POLLS_PER_ROUND)
    outcome, chaos, reports = Outcome(), Chaos(guest, seed), guest.folder()
    config = f"""
        GroupBy "pid" "user" "job"
        MaxGroups 2
        PacketShares true
        {LONG_RUN_METRICS if mode == "plain" else ""}
        Expect "4x100G"
        Deadline 0.2
        PeakInterval 0.1
        GPU true
        SlowInterval {10 * interval}
        GPUAddress "{chaos.gpu_address}"
    """
    collectd = Collectd(
        guest, config, interval=interval, extra=WRITING, env=environment(mode, reports)
    )
    try:
        print(*(f"{name:>13}" for name in Usage._fields))
        limit = None
        for number in range(1, rounds + 1):
            run_round(chaos, collectd, polls * number // rounds)
            if number == rounds:
                first_half = zip(*outcome.usage[: rounds // 2])
                limit = Usage(*(max(values) + more for values, more in zip(first_half, slack)))
            outcome.usage.append(at_rest(collectd, limit))
            print(*(f"{value:>13}" for value in outcome.usage[-1]))
            outcome.problems += excess(outcome.usage[-1], limit) if limit else []
    except EOFError:
        outcome.problems.append("collectd died")
    finally:
        chaos.close()
    if status := collectd.stop().status:
        outcome.problems.append(f"collectd ended with status {status}")

    outcome.events = dict(chaos.done)
    outcome.problems += unseen(collectd) + sanitizer_findings(reports)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/soak/run", description=__doc__)
    parser.add_argument("--mode", choices=POLLS, default="plain", help="how the plugin was built")
    parser.add_argument("--polls", type=int, help=f"default: {POLLS}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kernel", choices=FLAVOURS, default="6.12")
    args = parser.parse_args()

    with Guest(args.kernel, host_network=True, memory_mib=4096, lifetime=4 * 3600) as guest:
        # The emulator runs its CPUs in turn, so one that spins for the other wastes a whole turn.
        guest.run("echo 0 > /sys/devices/system/cpu/cpu1/online")
        outcome = soak(
            guest, args.polls or POLLS[args.mode], INTERVALS[args.mode], args.mode, args.seed
        )
    print(", ".join(f"{what}: {count}" for what, count in sorted(outcome.events.items())))
    print("\n".join(outcome.problems) or "flat and clean")
    return bool(outcome.problems)


if __name__ == "__main__":
    sys.exit(main())
