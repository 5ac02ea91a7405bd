"""GPUs without a daemon: NVML, through a stand-in library, and amdgpu, in a saved tree."""

import json
import re

import pytest

from support.either import both_front_ends, start
from support.gpus import FIRST, GIB, H100, MIB, OTHER_H100, AmdTree, Nvml
from support.gpus import GPU_IS_LOST, NO_DRIVER, NOT_SUPPORTED, VERSION_MISMATCH
from support.gpus import only_gpus_missing, with_gpus
from support.machine import eventually
from support.product import PATIENT, fail_each_call_in_turn, rdmastat, report
from support.tree import write

AMD = FIRST | dict(memory_total_bytes=192 * GIB)


@pytest.fixture(autouse=True)
def port(tree):
    tree.add_port("mlx5_0", hw_counters={"out_of_buffer": 7})


@pytest.fixture
def nvml(host):
    return Nvml(host.folder(), H100, OTHER_H100)


@pytest.fixture
def watch(host, tree, nvml):
    def watch(front_end="poller", **options):
        return start(front_end, host, 0.05, env=nvml.env, root=tree.root, gpu="nvml", **options)

    return watch


@pytest.fixture
def single(host, tree, nvml):
    return lambda *args: report(host, "--root", tree.root, "--gpu=nvml", *args, env=nvml.env)


def complaints(watcher):
    """The lines about GPUs so far, after enough polls to show a message that is repeated."""
    for _ in range(3):
        watcher.fresh()
    return re.findall(
        r"^(?:rdmastat|\[\w+\] rdma plugin): (.*GPU.*)", watcher.process.stderr.text, re.M
    )


def test_the_library_is_loaded_only_on_request(host, tree, nvml):
    def loads(*args):
        env = nvml.env | {"LD_DEBUG": "files"}
        return (
            "libnvidia" in rdmastat(host, "-f", "json", "--root", tree.root, *args, env=env).stderr
        )

    assert loads("--gpu=NVML")
    assert not loads() and not loads("--gpu=amdgpu") and not loads("--gpu=nvml", "-m", "tx_bytes")


def test_a_single_report_names_the_gpus(single):
    first, second = single()["gpus"]
    name = "NVIDIA H100 80GB HBM3"
    assert first == {"index": 0, "bus_id": "00000000:1A:00.0", "name": name, "gauges": FIRST}
    assert (second["bus_id"], second["gauges"]["busy_percent"]) == ("00000000:1B:00.0", 90)


@both_front_ends
def test_the_gpus_are_free_between_polls(watch, nvml, front_end):
    watcher = watch(front_end)
    for _ in range(3):
        watcher.until(with_gpus)
        eventually(nvml.could_reset, "NVML to be shut down")
    assert complaints(watcher) == []


def test_a_library_that_is_slow_to_start_still_gives_figures_and_lets_go(watch, nvml):
    nvml.set("delay 400", H100)
    watcher = watch(deadline=0.1)
    for _ in range(2):
        watcher.until(with_gpus)
        eventually(nvml.could_reset, "NVML to be shut down")


def test_a_single_table_shows_the_gpus_of_a_library_that_is_slow_to_start(host, tree, nvml):
    nvml.set("delay 600", H100)
    table = rdmastat(host, "--root", tree.root, "--gpu=nvml", *PATIENT, env=nvml.env).stdout
    assert "H100" in table


@pytest.mark.parametrize(
    "form, figure", [("table", r" H100 "), ("prometheus", r"^rdma_gpu_busy_percent\S* 50$")]
)
def test_the_figures_of_a_slow_library_stand_between_its_reads(host, tree, nvml, form, figure):
    nvml.set("delay 700", H100)
    args = "--root", tree.root, "--gpu=nvml", *PATIENT, "-f", form, 0.2, 5
    text = rdmastat(host, *args, env=nvml.env).stdout
    assert len(re.findall(figure, text, re.M)) == 5


def test_nvlink_counters_of_a_slow_library_keep_their_rate_and_get_new_times(host, tree, nvml):
    nvml.set("delay 100", H100, "link 5 100 0")
    watcher = start("plugin", host, 0.05, env=nvml.env, root=tree.root, gpu="nvml")
    for _ in range(10):
        watcher.until(lambda poll: poll.under("rdma_gpu_traffic-0"))
    assert "too old" not in watcher.process.stderr.text

    args = "--root", tree.root, "--gpu=nvml", *PATIENT, "-f", "json", 0.05, 30
    reports = map(json.loads, rdmastat(host, *args, env=nvml.env).stdout.splitlines())
    has_rate = ["nvlink_tx_bytes" in each["gpus"][0].get("rates", {}) for each in reports]
    assert has_rate == sorted(has_rate) and has_rate[-1]


@both_front_ends
@pytest.mark.parametrize("generation", [4, 5])
def test_nvlink_bytes_are_summed_over_the_links(watch, nvml, front_end, generation):
    links = [f"link {generation} {counts}" for counts in ("1000 30", "-1 -1", f"{1 << 40} 12")]
    nvml.set(H100, *links, OTHER_H100)

    poll = watch(front_end).until(with_gpus)

    totals = dict(nvlink_tx_bytes=1000 * 1024 + (1 << 50), nvlink_rx_bytes=42 * 1024)
    assert poll.under("rdma_gpu_traffic-0") == totals
    assert poll.under("rdma_gpu-1") and not poll.under("rdma_gpu_traffic-1")


def test_nvlink_totals_never_jump_when_a_link_returns_or_an_index_moves(watch, nvml):
    nvml.set(H100, "link 5 100 0", "link 5 -1 -1")
    watcher = watch()

    def sent_kib_after(*lines):
        nvml.set(*lines)
        watcher.fresh()
        poll = watcher.until(lambda poll: poll.under("rdma_gpu_traffic-0"))
        return poll["rdma_gpu_traffic-0/derive-nvlink_tx_bytes"] / 1024

    watcher.until(with_gpus)
    assert sent_kib_after(H100, "link 5 100 0", "link 5 9000 0") == 100
    assert sent_kib_after(H100, "link 5 101 0", "link 5 9002 0") == 103
    assert sent_kib_after(OTHER_H100, "link 5 70000 0", "link 5 70000 0") == 103


def test_nvlink_shows_in_the_formats_for_stores(host, tree, nvml):
    nvml.set(H100, "link 4 2 3")

    def output(name):
        args = "--root", tree.root, "--gpu=nvml", *PATIENT, "-f", name
        return rdmastat(host, *args, env=nvml.env).stdout

    assert 'rdma_gpu_nvlink_tx_bytes_total{gpu="0"} 2048\n' in output("prometheus")
    assert re.search(r"^rdma_gpu,\S*gpu=0 \S*nvlink_rx_bytes=3072i", output("influx"), re.M)


@both_front_ends
@pytest.mark.parametrize(
    "fault, words",
    [
        ("missing", "libnvidia-ml.so.1: cannot open"),
        ("too old", "undefined symbol: nvmlDeviceGetComputeRunningProcesses_v2"),
        (NO_DRIVER, "Driver Not Loaded"),
        (VERSION_MISMATCH, "version mismatch"),
    ],
)
def test_a_library_that_does_not_work_costs_one_message(watch, nvml, front_end, fault, words):
    if fault == "missing":
        nvml.library.unlink()
    elif fault == "too old":
        nvml.install(driver=440)
    else:
        nvml.set(f"fail nvmlInit_v2 {fault}")
    watcher = watch(front_end)

    (complaint,) = complaints(watcher)
    assert words in complaint and all(map(only_gpus_missing, watcher.history))

    nvml.install()
    nvml.set(H100)
    watcher.until(with_gpus)


def test_after_an_upgrade_of_the_driver_its_new_library_is_loaded(watch, nvml):
    nvml.install(driver=470)
    watcher = watch()
    # Drivers before 510 count their reserve as used.
    watcher.until(lambda poll: poll["rdma_gpu-0/gauge-memory_used_bytes"] == 40 * GIB + 512 * MIB)

    nvml.install(driver=580)
    nvml.set(f"fail nvmlInit_v2 {VERSION_MISMATCH}")
    watcher.process.stderr.until("version mismatch")
    nvml.set(H100)

    watcher.until(with_gpus)


@pytest.mark.parametrize("driver", [580, 440], ids=["mismatch", "too old"])
def test_a_library_that_does_not_work_is_loaded_only_once(host, tree, nvml, driver):
    nvml.install(driver)
    nvml.set(f"fail nvmlInit_v2 {VERSION_MISMATCH}")
    args = "--root", tree.root, "--gpu=nvml", *PATIENT, "-f", "json", 0.05, 5
    log = rdmastat(host, *args, env=nvml.env | {"LD_DEBUG": "files"}).stderr
    assert len(re.findall(r"calling init: \S*libnvidia-ml", log)) == 1


@both_front_ends
def test_a_lost_gpu_costs_only_its_own_figures(watch, nvml, front_end):
    watcher = watch(front_end)
    watcher.until(lambda poll: poll.under("rdma_gpu-1"))

    nvml.set(H100, OTHER_H100, f"fail all {GPU_IS_LOST}", "gpu 00000000:1C:00.0 7 0 0 1024")

    poll = watcher.until(lambda poll: poll["rdma_gpu-2/gauge-busy_percent"] == 7)
    assert with_gpus(poll) and not poll.under("rdma_gpu-1")
    assert complaints(watcher) == ["GPU 1: figures are missing: GPU is lost"]


@pytest.mark.parametrize("is_root", [0, 1])
def test_mig_costs_the_busy_time_and_one_message(watch, nvml, is_root):
    nvml.set(H100, *[OTHER_H100, f"mig {is_root}"] * 3)
    watcher = watch()

    poll = watcher.until(with_gpus)

    memory = dict(memory_used_bytes=GIB, memory_total_bytes=80 * GIB)
    assert poll.under("rdma_gpu-3") == (memory if is_root else {})
    (complaint,) = complaints(watcher)
    assert "MIG" in complaint


def test_what_a_gpu_does_not_support_is_absent_without_a_word(watch, nvml):
    calls = "nvmlDeviceGetMemoryInfo", "nvmlDeviceGetMigMode", "nvmlDeviceGetFieldValues"
    nvml.set(H100, *(f"fail {call} {NOT_SUPPORTED}" for call in calls))
    watcher = watch()

    assert watcher.next().under("rdma_gpu-0") == dict(busy_percent=50, memory_busy_percent=20)
    assert complaints(watcher) == []


@pytest.mark.parametrize(
    "front_end, call", [("plugin", "nvmlInit_v2"), ("poller", "nvmlDeviceGetUtilizationRates")]
)
def test_a_call_that_hangs_costs_only_the_gpus(watch, nvml, front_end, call):
    watcher = watch(front_end, deadline=1)
    watcher.until(with_gpus)

    nvml.set(f"hang {call}", H100)
    watcher.until(lambda poll: only_gpus_missing(poll) and "NVML" in watcher.process.stderr.text)
    assert complaints(watcher) == ["reading the GPUs through NVML did not end within 5 s"]

    nvml.set(H100)
    watcher.until(with_gpus)
    nvml.set(f"hang {call}", H100)
    watcher.until(only_gpus_missing)
    assert watcher.stop().status == 0


def test_gpus_past_the_limit_are_left_out(host, tree, nvml):
    nvml.set(*[H100] * 65)
    args = "--root", tree.root, "--gpu=nvml", *PATIENT, "-f", "putval"
    result = rdmastat(host, *args, env=nvml.env)
    assert "rdma_gpu-63/" in result.stdout and "rdma_gpu-64/" not in result.stdout
    assert "limit of 64 GPUs" in result.stderr


@both_front_ends
def test_amd_gpus_are_numbered_by_address_and_lack_what_has_no_file(host, tree, front_end):
    amd = AmdTree(tree.root)
    write(amd.add_gpu("0001:05:00.0", 22, busy=0), {"mem_busy_percent": None})
    amd.add_gpu("0000:c5:00.0", 11)
    watcher = start(front_end, host, 0.05, root=tree.root, gpu="amdgpu")

    poll = watcher.until(lambda poll: poll.under("rdma_gpu-0") == AMD)

    memory = {name: value for name, value in AMD.items() if name.endswith("bytes")}
    assert poll.under("rdma_gpu-1") == memory | dict(busy_percent=0)
    assert complaints(watcher) == []


def test_an_amd_gpu_that_sleeps_is_not_woken(host, tree):
    write(AmdTree(tree.root).add_gpu("0000:05:00.0", 11), {"power/runtime_status": "suspended"})
    calls = host.folder() / "calls"

    single = report(host, "--root", tree.root, "--gpu=amdgpu", under=["strace", "-fo", calls])

    (gpu,) = single["gpus"]
    assert (gpu["bus_id"], gpu["name"]) == ("0000:05:00.0", "AMD Instinct MI300X OAM")
    assert gpu["gauges"].keys() == {"memory_used_bytes", "memory_total_bytes"}
    assert "mem_info_vram_used" in calls.read_text() and "busy_percent" not in calls.read_text()


def test_an_amd_sensor_that_fails_costs_one_reading_and_one_message(host, tree):
    gpu = AmdTree(tree.root).add_gpu("0000:05:00.0", 11)
    (gpu / "gpu_busy_percent").unlink()
    (gpu / "gpu_busy_percent").mkdir()
    watcher = start("poller", host, 0.05, root=tree.root, gpu="amdgpu")

    assert watcher.next().under("rdma_gpu-0").keys() == AMD.keys() - {"busy_percent"}
    assert complaints(watcher) == ["GPU 0 (0000:05:00.0): figures are missing: Is a directory"]


def test_a_host_without_amd_gpus_or_without_kfd_says_so_once(host, tree):
    watcher = start("poller", host, 0.05, root=tree.root, gpu="amdgpu")
    (complaint,) = complaints(watcher)
    assert "no AMD GPU found" in complaint and all(map(only_gpus_missing, watcher.history))

    amd = AmdTree(tree.root)
    amd.add_gpu("0000:05:00.0", 11)
    amd.remove_kfd()
    watcher = start("poller", host, 0.05, root=tree.root, gpu="amdgpu")
    (complaint,) = complaints(watcher)
    assert "processes are not all known" in complaint
    assert watcher.next().under("rdma_gpu-0") == AMD


def test_a_shortage_while_reading_either_source(host, tree, nvml):
    amd = AmdTree(tree.root)
    amd.add_gpu("0000:05:00.0", 11)
    tree.add_port("mlx5_1", hw_counters={f"c{n}": n for n in range(8)})
    amd.add_process(4711, {11: GIB})
    nvml.set(H100, "process 4711 1024", "link 4 1 1")

    for source in "amdgpu", "nvml":
        fail_each_call_in_turn(host, ["Root", tree.root, "GPUSource", source], env=nvml.env)
