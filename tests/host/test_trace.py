"""-f trace, on saved trees."""

import time
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from support.gpus import H100, Nvml
from support.product import PATIENT, RDMASTAT, rdmastat
from support.trace import Trace
from support.traffic import Traffic
from support.tree import write

PORT = "node1 mlx5_0:1"
TRAFFIC = {"tx_bytes Gb/s", "rx_bytes Gb/s", "tx_pkts per second", "rx_pkts per second"}
CONTEXT = {"port_xmit_wait per second", "tx_drops per second", "cnp_sent per second"}


@pytest.fixture
def port(tree):
    standard = "port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets"
    standard += " unicast_rcv_packets port_xmit_wait port_xmit_discards symbol_error"
    hw_counters = dict(np_cnp_sent=0, out_of_buffer=0)
    return tree.add_port(
        "mlx5_0", counters=dict.fromkeys(standard.split(), 0), hw_counters=hw_counters
    )


@pytest.fixture
def command(tree):
    return [RDMASTAT, "-f", "trace", "--root", tree.root, "--hostname", "node1", *PATIENT]


def test_a_count_of_ticks_gives_a_whole_trace_in_wall_clock_time(host, port, command):
    began = time.time()
    result = host.run([*command, "10ms", 5])

    trace = Trace(result.stdout)
    assert trace.names(PORT) == TRAFFIC | CONTEXT and result.stderr == ""
    for track in trace.tracks.values():
        assert all(began < when < time.time() and value == 0 for when, value in track)
    (first, _), (last, _) = trace.tracks[PORT, "tx_bytes Gb/s"]
    assert last - first > 0.01


@pytest.mark.parametrize("number", [SIGINT, SIGTERM])
def test_it_streams_and_after_a_signal_each_track_holds_what_was_counted(
    host, port, command, number
):
    recorder = host.start([*command, "10ms"])
    recorder.stdout.until("port_xmit_wait")

    write(port, {"counters/port_xmit_data": 25_000_000, "counters/port_rcv_packets": 7000})
    write(port, {"counters/port_xmit_wait": 9_000_000, "counters/port_xmit_discards": 40})
    recorder.stdout.until(r'"tx_drops".*second":[1-9]')
    result = recorder.stop(number)

    trace = Trace(result.stdout)
    assert {name: trace.area(PORT, name) for name in trace.names(PORT)} == pytest.approx(
        dict.fromkeys(TRAFFIC | CONTEXT, 0)
        | {"tx_bytes Gb/s": 0.8, "rx_pkts per second": 7000}
        | {"port_xmit_wait per second": 9_000_000, "tx_drops per second": 40},
        rel=0.01,
    )
    assert result.status == 0


def test_a_share_of_the_speed_is_drawn_over_the_same_time_as_its_traffic(host, port, command):
    recorder = host.start([*command, "-m", "?x_bytes", "-m", "tx_percent", "200ms"])
    recorder.stdout.until("tx_percent")
    write(port, {"counters/port_xmit_data": 25_000_000})
    recorder.stdout.until(r'"tx_percent".*"%":(0\.|[1-9])')

    trace = Trace(recorder.stop().stdout)

    traffic, share = (
        next(when for when, value in trace.tracks[PORT, name] if value)
        for name in ("tx_bytes Gb/s", "tx_percent %")
    )
    assert share == pytest.approx(traffic, abs=0.1, rel=0)
    assert "rx_bytes Gb/s" in trace.names(PORT)


def test_a_killed_trace_lacks_only_the_bracket_that_the_format_makes_optional(host, port, command):
    recorder = host.start([*command, "10ms"])
    recorder.stdout.until("tx_bytes")
    assert Trace(recorder.stop(SIGKILL).stdout + "]").names(PORT) >= {"tx_bytes Gb/s"}


def test_link_events_are_instants_and_a_track_without_readings_says_so(host, port, command):
    recorder = host.start([*command, "10ms"])
    recorder.stdout.until("port_xmit_wait")
    write(port, {"counters/port_xmit_data": 1000})
    recorder.stdout.until(r'"tx_bytes".*"Gb/s":0\.')

    began = time.time()
    write(port, {"state": "1: DOWN", "counters/port_xmit_data": 0})
    recorder.stdout.until(":1 is down")
    result = recorder.stop()

    instants = Trace(result.stdout).instants
    ((process, when),) = [(p, when) for p, text, when in instants if ":1 is down" in text]
    assert process == PORT and began - 1 < when < time.time()
    assert (PORT, "no readings of tx_bytes") in [instant[:2] for instant in instants]
    assert result.stderr.count(":1 is down") == 1


def test_a_finding_is_an_instant_also_if_it_was_there_at_the_start(host, port, command):
    trace = Trace(host.run([*command, "--expect", "1x400G", "10ms", 2]).stdout)
    ((process, text, _),) = trace.instants
    assert process == PORT and "runs at 100G (4X EDR), expected 400G" in text


def test_metric_chooses_what_is_read_on_each_tick(host, port, command):
    result = host.run([*command, "-m", "out_of_buffer", "-m", "tx_drops", "-m", "frobs", "10ms", 5])

    assert Trace(result.stdout).names(PORT) == CONTEXT | {"out_of_buffer per second"}
    (complaint,) = result.stderr.splitlines()
    assert '"frobs" matches no metric' in complaint


def test_exclusions_hold_for_both_paces(host, tree, port, command):
    tree.add_port("mlx5_1", hw_counters=dict(tx_bytes=0, np_cnp_sent=0))

    result = host.run([*command, "-x", "mlx5_1", "--exclude-metric", "tx_*", "10ms", 5])

    tracks = {(PORT, name) for name in TRAFFIC | CONTEXT if not name.startswith("tx_")}
    assert Trace(result.stdout).tracks.keys() == tracks


def test_gpus_have_tracks(host, port, command):
    nvml = Nvml(host.folder(), H100, "link 4 1 1")

    trace = Trace(host.run([*command, "--gpu=nvml", "10ms", 5], env=nvml.env).stdout)

    names = {"busy_percent %", "nvlink_tx_bytes Gb/s", "nvlink_rx_bytes Gb/s"}
    assert trace.names("node1 gpu 0") == names
    assert {value for _, value in trace.tracks["node1 gpu 0", "busy_percent %"]} == {50}


def test_any_name_stays_text(host, tree, command):
    name = 'a"},{"ph":\\\n\x1b'
    tree.add_port(name, hw_counters=dict(tx_bytes=0))
    assert Trace(host.run([*command, "10ms", 2]).stdout).names(f"node1 {name}:1")


def test_without_a_device_it_says_so_once_and_is_still_a_trace(host, command):
    result = host.run([*command, "10ms", 5])
    assert not Trace(result.stdout).tracks and result.stderr.count("no RDMA device found") == 1


def test_it_ends_quietly_when_its_reader_leaves(host, port, command):
    script = 'set -o pipefail; "$@" | head -n 1'
    with Traffic({port / "counters/port_xmit_data": 1e9}):
        result = host.run(["bash", "-c", script, "bash", *command, "10ms"])
    assert result.stdout.startswith("[{") and result.stderr == ""


def test_output_names_the_file_to_stream_to(host, port, command):
    path = host.folder() / "run.json"
    path.write_text("x" * 100_000)
    assert host.run([*command, "-o", path, "10ms", 2]).stdout == ""
    assert Trace(path.read_text()).names(PORT) >= TRAFFIC

    for bad, words in (path / "below", "Not a directory"), ("/dev/full", "No space left"):
        result = host.run([*command, "-o", bad, "10ms"], check=False)
        assert result.status == 1 and words in result.stderr


@pytest.mark.parametrize(
    "args, words",
    [([], "needs an INTERVAL"), (["--qps", 1], "--qps"), (["--since", "x"], "--since")],
)
def test_wrong_uses_are_refused(host, args, words):
    result = rdmastat(host, "-f", "trace", *args, check=False)
    assert (result.status, result.stdout) == (2, "") and words in result.stderr
