"""The client of atop's GPU daemon, against a server that behaves and one that does not."""

import math
import threading
import time
import uuid

import pytest

from support.either import both_front_ends, start
from support.gpud import UNKNOWN, Gpu, Gpud, Use, frame, statistics_text, types_text
from support.gpus import FIRST, GIB, MIB, only_gpus_missing, with_gpus
from support.machine import eventually
from support.product import fail_each_call_in_turn, report

GPU_RECORD = b"@50 20 83886080 41943040 2 100 40 83886080"


def two_gpus():
    return [Gpu("00000000:1A:00.0", [Use(100)]), Gpu("00000000:1B:00.0", [Use(100), Use(200)])]


@pytest.fixture
def serve():
    daemons = []

    def serve(transport="unix", **options):
        address = f"@rdma-test-{uuid.uuid4()}" if transport == "unix" else "127.0.0.1:0"
        daemons.append(Gpud(address, two_gpus(), **options))
        return daemons[-1]

    yield serve
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def watch(host, tree):
    tree.add_port("mlx5_0", 1, hw_counters={"out_of_buffer": 7})

    def watch(daemon, front_end="poller", **options):
        return start(front_end, host, 0.05, root=tree.root, gpu=daemon.address, **options)

    return watch


def test_our_server_speaks_as_the_real_daemons_did():
    """These are recorded replies of atopgpud 2.8.1 and 2.13.0."""
    gpu = GPU_RECORD.decode()
    assert types_text(two_gpus()) == (
        "2@00000000:1A:00.0 NVIDIA_H100_80GB_HBM3 3@00000000:1B:00.0 NVIDIA_H100_80GB_HBM3 3"
    )
    for api, use in (1, "40 10 1234 4194304 8388608 2"), (2, "C 79 19 4194304 8388608 2"):
        recorded = f"{gpu}#A 100 {use}{gpu}#A 100 {use}#A 200 {use}"
        assert statistics_text(two_gpus(), api, 2) == recorded


@both_front_ends
@pytest.mark.parametrize("release", ["2.8", "2.13"])
@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_each_gpu_has_its_gauges_and_unknown_is_absent(serve, watch, front_end, release, transport):
    daemon = serve(transport, release=release)
    daemon.gpus[1].used_kib = daemon.gpus[1].total_kib = 0

    poll = watch(daemon, front_end).until(with_gpus)

    assert poll.under("rdma_gpu-1") == dict(busy_percent=50, memory_busy_percent=20)
    assert set(daemon.requests) == {b"T\x02", b"S\x02"}


def test_a_gpu_that_the_daemon_never_scanned_is_absent(serve, watch):
    daemon = serve()
    unscanned = frame(2, GPU_RECORD + b"@0 0 0 0 0 0 0 0")
    daemon.tamper = lambda command, reply: unscanned if command == "S" else reply
    watcher = watch(daemon)

    assert not watcher.until(with_gpus).under("rdma_gpu-1")
    watcher.process.stderr.until("has not scanned")


def test_the_last_memory_of_a_lost_gpu_is_absent_but_memory_that_moves_is_not(serve, watch):
    daemon = serve()
    earlier = watch(daemon)
    earlier.until(lambda poll: poll.under("rdma_gpu-1") == FIRST)

    daemon.gpus[1].busy = daemon.gpus[1].memory_busy = UNKNOWN

    watchers = earlier, watch(daemon)
    for watcher in watchers:
        poll = watcher.fresh()
        assert with_gpus(poll) and not poll.under("rdma_gpu-1")
        watcher.process.stderr.until("one is lost, or in MIG mode")

    # A GPU in MIG mode has no load either, but the daemon still reads its memory.
    daemon.gpus[1].used_kib = 1 << 20

    for watcher in watchers:
        memory = dict(memory_used_bytes=GIB, memory_total_bytes=80 * GIB)
        watcher.until(lambda poll: poll.under("rdma_gpu-1") == memory)
        assert watcher.fresh().under("rdma_gpu-1") == memory


def test_a_single_report_names_the_gpus(host, tree, serve):
    tree.add_port("mlx5_0", 1)

    single = report(host, "--root", tree.root, f"--gpu={serve().address}")

    name = "NVIDIA_H100_80GB_HBM3"
    assert single["gpus"] == [
        {"index": 0, "bus_id": "00000000:1A:00.0", "name": name, "gauges": FIRST},
        {"index": 1, "bus_id": "00000000:1B:00.0", "name": name, "gauges": FIRST},
    ]


@both_front_ends
@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_a_daemon_may_come_late_and_come_back_with_other_gpus(serve, watch, front_end, transport):
    daemon = serve(transport)
    daemon.stop()
    watcher = watch(daemon, front_end)
    assert all(only_gpus_missing(watcher.next()) for _ in range(4))
    assert watcher.process.stderr.text.count("GPU daemon") == 1
    assert "--gpu=nvml and --gpu=amdgpu" in watcher.process.stderr.text

    daemon.start()
    watcher.until(with_gpus)
    daemon.stop()
    watcher.until(only_gpus_missing)
    daemon.gpus.append(Gpu("00000000:1C:00.0", busy=99))
    daemon.start()

    watcher.until(lambda poll: poll["rdma_gpu-2/gauge-busy_percent"] == 99 and with_gpus(poll))


def test_load_is_the_mean_of_the_scans_since_the_last_poll(serve, watch):
    # Scans so far, and the sums of both loads. The latest scan always found 99% and 98%.
    sums = [(1000, 5000, 1000), (1004, 5120, 1040), (1004, 5120, 1040), (1006, 5260, 1050)]
    records = [b"@99 98 83886080 41943040 %d %d %d 0" % each for each in sums]
    replies = (frame(2, 2 * record) for record in records)
    daemon = serve()
    daemon.tamper = lambda command, reply: next(replies, None) if command == "S" else reply
    watcher = watch(daemon)

    gpus = [watcher.next().under("rdma_gpu-0") for _ in sums]

    loads = [(gpu["busy_percent"], gpu["memory_busy_percent"]) for gpu in gpus]
    assert loads == [(99, 98), (30, 10), (30, 10), (70, 5)]


def test_a_reply_may_come_in_pieces(serve, watch):
    daemon = serve()
    daemon.byte_delay = 0.0001

    watch(daemon).until(with_gpus)


@pytest.mark.parametrize("fault", ["slow", "silent"])
def test_a_daemon_that_keeps_us_waiting_costs_only_the_gpus(serve, watch, fault):
    daemon = serve()
    watcher = watch(daemon, deadline=0.1)
    watcher.until(with_gpus)
    honest = daemon.tamper

    if fault == "slow":
        daemon.byte_delay = 0.5
    else:
        daemon.tamper = lambda command, reply: b""
    for _ in range(3):
        watcher.until(only_gpus_missing)

    # The client has to give up by itself on the connection where its request was lost.
    daemon.byte_delay, daemon.tamper = 0, honest
    watcher.until(with_gpus)


def test_a_hung_daemon_is_not_flooded_with_connections(serve, watch):
    daemon = serve()
    watcher = watch(daemon, deadline=0.1)
    watcher.until(with_gpus)
    scan_has_ended = threading.Event()

    daemon.tamper = lambda command, reply: reply if scan_has_ended.wait() else None
    began, before = watcher.until(only_gpus_missing).time, len(daemon.requests)
    watcher.until(lambda poll: poll.time > began + 3)
    seconds, tries = time.time() - began, len(daemon.requests) - before
    scan_has_ended.set()

    # It waits 0.4 s, then 0.8 s, and so on.
    assert tries <= math.log2(seconds / 0.4 + 1) + 2
    watcher.until(with_gpus)


def test_frozen_figures_go_stale_but_a_scan_a_second_does_not(serve, watch):
    frozen, steady = serve(), serve(scan_seconds=1)
    frozen_watcher, steady_watcher = watch(frozen), watch(steady)
    frozen_watcher.until(with_gpus)
    steady_watcher.until(with_gpus)

    frozen.scanning = False
    stale = frozen_watcher.until(only_gpus_missing)
    frozen.scanning = True

    frozen_watcher.until(with_gpus)
    assert steady_watcher.until(lambda p: p.time > stale.time or not with_gpus(p)).time > stale.time


def padded(size):
    """A sound reply to S of exactly that length."""
    use = b"#A 100 C 79 19 4194304 8388608 2"
    uses, rest = divmod(size - 2 * len(GPU_RECORD), len(use))
    longer = use.replace(b" 100 ", b" 1000 ")
    return frame(2, GPU_RECORD + longer * rest + use * (uses - rest) + GPU_RECORD)


def test_a_reply_of_1_mib_is_taken(serve, watch):
    daemon = serve()
    daemon.tamper = lambda command, reply: padded(MIB) if command == "S" else reply

    watch(daemon).until(with_gpus)


NONSENSE = {
    "over 1 MiB": ("S", padded(MIB + 1)),
    "16 MiB announced": ("S", b"\x02\xff\xff\xff"),
    "another protocol": ("T", b"HTTP/1.1 400 Bad Request\r\n\r\n"),
    "unknown version": ("S", frame(3, 2 * GPU_RECORD)),
    "more GPUs than announced": ("T", frame(2, b"1@a b 3@c d 3")),
    "negative count": ("T", frame(2, b"-2@a b 3@c d 3")),
    "a GPU too many": ("S", frame(2, 3 * GPU_RECORD)),
    "process before GPU": ("S", frame(2, b"#A 1 C 1 1 1 1 1" + 2 * GPU_RECORD)),
    "words for numbers": ("S", frame(2, 2 * GPU_RECORD.replace(b"50", b"x"))),
    "overflow": ("S", frame(2, 2 * GPU_RECORD.replace(b"41943040", b"9" * 19))),
    "binary": ("S", frame(2, bytes(range(256)))),
    "hangs up": ("S", None),
}


@pytest.mark.parametrize("case", NONSENSE)
def test_nonsense_costs_only_the_gpus_until_it_stops(serve, watch, case):
    spoiled, nonsense = NONSENSE[case]
    daemon = serve()
    honest = daemon.tamper
    daemon.tamper = lambda command, reply: nonsense if command == spoiled else reply
    watcher = watch(daemon)

    eventually(lambda: spoiled.encode() + b"\x02" in daemon.requests, "a request")
    watcher.fresh()
    assert all(map(only_gpus_missing, watcher.history))

    daemon.tamper = honest
    watcher.until(with_gpus)


def test_a_shortage_while_asking_the_daemon(host, tree, serve):
    tree.add_port("mlx5_0", hw_counters={f"c{n}": n for n in range(8)})

    fail_each_call_in_turn(host, ["Root", tree.root, "GPUAddress", serve().address])
