"""Runs inside the guest: measures one collector in steady state and prints its Cost as JSON.

The argument is a Job as JSON. The window opens and closes late in an interval, when the
collector is asleep, so it holds whole polls.
"""

import ctypes
import json
import os
import re
import resource
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

NETLINK_CLOCK = Path("/run/netlink-clock")
FIRMWARE = Path("/proc/standin-firmware")
OUTPUT = Path("/run/collector-output")
PROFILE = Path("/run/collector-profile")
SINK = "127.0.0.1", 25826  # the guest's own loopback
CHARGES = "firmware", "rtnl"
LATE = 0.8
START_SECONDS = 5
SO_RCVBUFFORCE = 33
VALUES_PART = 6


@dataclass
class Job:
    command: list[str]
    tally: str  # a file whose numbers add up to the device commands so far
    interval: int = 10
    warm_polls: int = 5
    polls: int = 10
    scrape: str = ""  # a URL to fetch every interval, for a collector that waits to be asked
    one_shot: bool = False  # the command is a single poll, start-up included
    descriptors: int = 65536
    preload: str = ""  # netlink_clock.c, built
    profile: bool = False


@dataclass
class Cost:
    """All but the last are those of one poll."""

    instructions: float
    netlink_instructions: float
    commands: float  # calls that reached the driver
    firmware: float  # the firmware commands that mlx5 would have sent for them
    under_rtnl: float  # those of them that hold the RTNL lock
    series: float  # values that collectd's network writer sent
    lines: float  # lines printed
    peak_resident_bytes: int = 0


class Meter:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.series = 0
        self.sink = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.sink.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        self.sink.bind(SINK)
        NETLINK_CLOCK.write_bytes(bytes(8))

    def commands(self) -> int:
        return sum(map(int, re.findall(r"\b\d+\b", Path(self.job.tally).read_text())))

    def totals(self, instructions: float) -> list[float]:
        """Takes all that a poll changes first, since parsing the packets may last into the next."""
        commands, charged, packets = self.commands(), FIRMWARE.read_text(), []
        in_netlink = int.from_bytes(NETLINK_CLOCK.read_bytes(), sys.byteorder)
        with suppress(BlockingIOError):
            while packet := self.sink.recv(65536):
                packets.append(packet)
        lines = OUTPUT.read_bytes().count(b"\n")
        for packet in packets:
            while packet:
                kind, length = struct.unpack_from("!HH", packet)
                self.series += kind == VALUES_PART
                packet = packet[length:]
        firmware = [sum(map(int, re.findall(rf" {key}=(\d+)", charged))) for key in CHARGES]
        return [instructions, in_netlink, commands, *firmware, self.series, lines]

    def per_poll(self, before: list[float], after: list[float]) -> Cost:
        total, netlink, commands, firmware, rtnl, series, lines = (
            (b - a) / self.job.polls for a, b in zip(before, after)
        )
        return Cost(total, netlink, commands, firmware, rtnl, series, lines)

    def start(self) -> subprocess.Popen[bytes]:
        added = {"LD_PRELOAD": self.job.preload, "NETLINK_CLOCK": str(NETLINK_CLOCK)}
        with OUTPUT.open("wb") as output:
            return subprocess.Popen(self.job.command, stdout=output, env=os.environ | added)

    def scrape(self, check: bool) -> None:
        if self.job.scrape:
            subprocess.run(["busybox", "wget", "-qO/dev/null", self.job.scrape], check=check)

    def run_once(self) -> float:
        _, status, usage = os.wait4(self.start().pid, 0)
        if status:
            sys.exit(f"{self.job.command} failed")
        return (usage.ru_utime + usage.ru_stime) * 1e9

    def measure_one_shot(self) -> Cost:
        self.run_once()
        before = self.totals(0)
        return self.per_poll(
            before, self.totals(sum(self.run_once() for _ in range(self.job.polls)))
        )

    def start_daemon(self) -> tuple[subprocess.Popen[bytes], float]:
        """Returns the collector and the time of its first poll.

        This spins, since the clock of an idle guest leaps ahead while files load from the host.
        """
        idle = self.commands()
        collector = self.start()
        give_up = time.monotonic() + START_SECONDS
        while self.commands() == idle:
            if collector.poll() is not None or time.monotonic() > give_up:
                collector.kill()
                sys.exit(f"{self.job.command} asked no device")
            self.scrape(check=False)
        began = time.monotonic()
        while time.monotonic() < began + 0.05:
            os.sched_yield()
        return collector, began

    def measure_daemon(self) -> Cost:
        job = self.job
        collector, began = self.start_daemon()

        def await_polls(first: int, count: int) -> list[float]:
            for poll in range(first, first + count):
                self.scrape(check=True)
                time.sleep(max(0, began + (poll + LATE) * job.interval - time.monotonic()))
            if collector.poll() is not None:
                sys.exit(f"{job.command} ended early")
            return self.totals(cpu_ns(collector.pid))

        try:
            before = await_polls(0, job.warm_polls)
            cost = self.per_poll(before, await_polls(job.warm_polls, job.polls))
            cost.peak_resident_bytes = peak_resident_bytes(collector.pid)
            if job.profile:
                record_profile(collector.pid, cost.instructions, job)
        finally:
            collector.terminate()
            collector.wait()
        return cost


def cpu_ns(pid: int) -> int:
    """The clock of the whole process, which keeps the time of threads that have exited."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        sys.exit(f"process {pid} has no clock")
    return time.clock_gettime_ns(clock.value)


def peak_resident_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def record_profile(pid: int, instructions: float, job: Job) -> None:
    """Samples further polls, so that sampling adds nothing to the figures."""
    period = max(20_011, int(instructions * job.polls / 4000))
    options = f"-q -B -N -e cpu-clock -c {period} -p {pid} -o {PROFILE}"
    subprocess.run(f"perf record {options} sleep {job.polls * job.interval}".split(), check=True)


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    resource.setrlimit(resource.RLIMIT_NOFILE, (job.descriptors, job.descriptors))
    meter = Meter(job)
    print(json.dumps(asdict(meter.measure_one_shot() if job.one_shot else meter.measure_daemon())))


if __name__ == "__main__":
    main()
