"""--since: the report of a period, and what may happen to its file."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support.cards import Card, aer, rate
from support.machine import WITH_OWN_MOUNTS
from support.product import PATIENT, RDMASTAT, Report, rdmastat
from support.tree import write
from support.verdicts import findings

VERSION_1 = Path(__file__).with_name("since-version-1")
AN_HOUR_LATER = [*WITH_OWN_MOUNTS, "--time", "--monotonic=3600", "--boottime=3600", "--fork"]
BOOT_ID = "proc/sys/kernel/random/boot_id"


@pytest.fixture
def cards(tree):
    write(tree.root, {BOOT_ID: "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"})
    return [Card(tree, f"mlx5_{slot}", slot, ethernet=slot == 2) for slot in range(3)]


@pytest.fixture
def file(host):
    return host.folder() / "since"


@pytest.fixture
def run(host, tree, cards, file):
    def since(*args, **options):
        everything = "--root", tree.root, *PATIENT, "--since", file, *args
        return rdmastat(host, *everything, check=False, **options)

    return since


def as_json(result):
    assert result.status == 0, result
    return Report(json.loads(result.stdout))


def test_rises_and_mean_rates(cards, run):
    cards[0].count(port_xmit_data=1000, symbol_error=9)
    began = time.monotonic()
    first = as_json(run("-f", "json"))
    assert "since" not in first and not first.port("mlx5_0").keys() & {"rises", "rates"}

    cards[0].count(port_xmit_data=10**9 + 1000, symbol_error=2, port_xmit_wait=2**32 - 1)
    cards[0].count(port_rcv_data=5)
    second = as_json(run("-f", "json", under=AN_HOUR_LATER))
    real_seconds = time.monotonic() - began

    port = second.port("mlx5_0")
    assert second["since"] == first.time
    assert (port["rises"]["tx_bytes"], port["rises"]["link_downs"]) == (4 * 10**9, 0)
    assert not port["rises"].keys() & {"symbol_error", "port_xmit_wait", "rx_bytes"}
    assert port["rates"].keys() == port["rises"].keys()
    assert 3600 < 4 * 10**9 / port["rates"]["tx_bytes"] < 3600 + real_seconds
    assert port["gauges"]["tx_percent"] == pytest.approx(port["rates"]["tx_bytes"] / 5e8, rel=1e-3)
    assert second.device("mlx5_0")["rises"]["pcie_correctable_errors"] == 0
    assert as_json(run("-f", "json", under=AN_HOUR_LATER)).port("mlx5_0")["rises"]["tx_bytes"] == 0


def test_another_adapter_under_the_same_name_has_no_rises(cards, run):
    run()
    cards[0].unregister()
    cards[1].unregister()
    cards[1].register("mlx5_0")
    cards[1].count(port_xmit_data=10**9)
    assert as_json(run("-f", "json")).port("mlx5_0")["rises"] == {}


def test_the_table_has_totals(cards, run):
    first = run()
    assert (first.status, first.stderr) == (0, "") and "The record starts now" in first.stdout
    cards[0].count(port_xmit_data=12345 * 10**6, symbol_error=3)
    text = run().stdout
    assert re.search(r"1 of 3 ports used in the last 0:0\d:\d\d\n", text)
    assert re.search(r"^PORT +TX BYTES.*\nmlx5_0:1 +49.4G +[\d.]+ +- +-\n", text, re.M)
    assert "symbol_error +3" in text
    cards[0].count(symbol_error=8)
    assert re.search(r"symbol_error +8 .*\n +\+5\n", run("-m", "symbol_error").stdout)


def test_a_version_1_file_is_still_understood(cards, run, file):
    """It was written a second after a boot, with mlx5_0's port_xmit_data at 1000."""
    shutil.copy(VERSION_1, file)
    cards[0].count(port_xmit_data=1500)
    cards[0].set(rate(100))
    cards[1].unplug()
    write(cards[2].port, {"gids/3": None, "gids/5": "::ffff:192.0.2.1"})
    write(cards[2].port, {"gid_attrs/types/5": "RoCE v2"})

    result = as_json(run("-f", "json"))

    assert result["since"] == 1798275600
    assert result.port("mlx5_0")["rises"]["tx_bytes"] == 2000
    assert findings(result) == {
        "critical slow mlx5_0:1",
        "critical missing mlx5_1",
        "warning gid mlx5_2:1",
    }


def checksum(text):
    """That of a record's last line: FNV-1a, and then mixed."""
    value, mask = 0xCBF29CE484222325, 2**64 - 1
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 & mask
    value = value * 0x9E3779B97F4A7C15 + 1 & mask
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93 & mask
    return value ^ value >> 32


def test_a_version_1_file_hands_on_that_a_port_paused_its_switch(cards, run, file):
    body = VERSION_1.read_text().rpartition("end ")[0]
    body = body.replace("ethernet=1", f"ethernet=1 pausing={time.monotonic_ns()}")
    file.write_text(f"{body}end {checksum(body)}\n")

    assert findings(as_json(run("-f", "json"))) == {"warning pause mlx5_2:1"}


def test_a_reboot_forgets_everything(tree, cards, run):
    run()
    cards[1].unplug()
    write(tree.root, {BOOT_ID: "11111111-7b1e-4c6d-9a88-2d5e6f708192"})
    result = run("-f", "json")
    assert result.stderr == "" and "since" not in as_json(result)
    assert as_json(result)["findings"] == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[: len(text) // 2],
        lambda text: text[: text.rindex(b"end")],
        lambda text: text.replace(b"best_bps=4", b"best_bps=8"),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text[:5],
    ],
    ids=["empty", "half", "no end", "a digit", "CRLF", "five bytes"],
)
def test_a_damaged_file_is_named_and_treated_as_missing(run, file, damage):
    run()
    file.write_bytes(damage(file.read_bytes()))
    result = run("-f", "json")
    assert f"{file} is damaged" in result.stderr
    assert "since" not in as_json(result) and as_json(result)["findings"] == []
    assert "since" in as_json(run("-f", "json"))


def plant_later_version(file):
    file.write_text("rdmastat-since 2\nsomething new\n")


def plant_link(file):
    file.with_name("target").write_text("precious\n")
    file.symlink_to("target")


def plant_open_record(file, mode):
    shutil.copy(VERSION_1, file)
    file.chmod(mode)


@pytest.mark.parametrize(
    "plant, words",
    [
        (plant_later_version, "later version"),
        (plant_link, "symbolic link"),
        (lambda file: file.symlink_to("nowhere"), "symbolic link"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda file: file.write_text("my notes\n"), "not a record"),
        (lambda file: file.write_text("rdmastat --since notes\n"), "not a record"),
        (lambda file: file.write_bytes(bytes(512) + b"a disk"), "not a record"),
        (lambda file: plant_open_record(file, 0o666), "others may write"),
    ],
    ids=["later version", "link", "dangling link", "pipe", "directory"]
    + ["notes", "notes about us", "binary", "mode 0666"],
)
def test_what_is_refused_is_left_alone(run, file, plant, words):
    def listing():
        statuses = {path: path.lstat() for path in file.parent.iterdir()}
        return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in statuses.items()}

    plant(file)
    before = listing()
    for options, status in ([], 1), (["--health"], 3), (["--health=drain"], 2):
        result = run(*options)
        assert result.status == status
        first_line = result.stdout.partition("\n")[0]
        assert re.match(f"RDMA UNKNOWN: .*{words}", first_line) if options else not result.stdout
        assert str(file) in result.stderr and words in result.stderr
    assert listing() == before


def test_a_write_that_fails_keeps_the_old_file_and_a_critical_verdict(cards, run, file):
    run()
    before = file.read_bytes()
    limit = ["prlimit", "--fsize=100"]
    unknown = run("--health", under=limit)
    assert unknown.status == 3 and unknown.stdout.startswith(
        "RDMA UNKNOWN: --since: File too large"
    )
    cards[1].unplug()
    for options, status in ([], 1), (["--health"], 2):
        result = run(*options, under=limit)
        assert result.status == status and result.stdout
        assert f"cannot write {file}" in result.stderr
    assert file.read_bytes() == before and os.listdir(file.parent) == [file.name]


@pytest.mark.parametrize("call", ["write", "/^rename"])
def test_a_kill_in_mid_write_keeps_the_old_file(run, file, call):
    run()
    before = file.read_bytes()
    # The first write is the report's.
    when = ":when=2" if call == "write" else ""
    killer = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL{when}"]
    assert run("-f", "json", under=killer).status == -9
    assert len(os.listdir(file.parent)) == 2 and file.read_bytes() == before
    assert "since" in as_json(run("-f", "json"))


def test_a_report_that_is_not_delivered_leaves_its_period_to_the_next(run, file):
    run()
    before = file.read_bytes()
    assert run("-o", "/dev/full").status == 1 and file.read_bytes() == before


def test_runs_at_once_all_find_a_whole_file(host, tree, cards, run, file):
    run()
    cards[1].unplug()
    command = [RDMASTAT, "--root", tree.root, *PATIENT, "--since", file, "--health"]
    results = [process.wait() for process in [host.start(command) for _ in range(24)]]
    assert {(result.status, result.stderr) for result in results} == {(2, "")}
    assert os.listdir(file.parent) == [file.name]


def test_it_takes_no_interval(run):
    result = run(1)
    assert result.status == 2 and "--since makes one report" in result.stderr


@pytest.mark.parametrize(
    "when", ["1h", "90", "1h30m", "2d", "-5min", "1 hour ago", "09:30", "2027-01-02 09:30", "today"]
)
def test_a_time_is_not_taken_for_a_file(host, tree, cards, when):
    folder = host.folder()
    options = {"under": ["env", "-C", folder], "check": False}
    result = rdmastat(host, "--root", tree.root, f"--since={when}", **options)
    assert result.status == 2 and "takes a file, not a time" in result.stderr
    assert os.listdir(folder) == []
    for name in f"./{when}", f"{when}.since":
        assert (
            rdmastat(host, "--root", tree.root, *PATIENT, f"--since={name}", **options).status == 0
        )
        assert (folder / name).exists()


def test_a_record_is_accepted_whatever_umask_it_was_written_under(run, file):
    run(under=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    assert file.stat().st_mode & 0o777 == 0o644
    file.chmod(0o600)
    assert "since" in as_json(run("-f", "json"))
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.fixture
def node_record(host, tree, cards):
    """The periodic check has seen all three cards, and one of them has left since."""
    path = tree.root / "run/rdma-health.since"
    path.parent.mkdir()
    rdmastat(host, "--root", tree.root, *PATIENT, "--health=drain", "--since", path)
    cards[1].unplug()
    return path


def test_a_run_without_a_past_starts_from_the_nodes_record(host, tree, node_record, run):
    before = node_record.read_bytes()
    by_hand = rdmastat(host, "--root", tree.root, *PATIENT, "--health", check=False)
    assert by_hand.stdout.startswith("RDMA CRITICAL: mlx5_1 missing")
    first = as_json(run("-f", "json"))
    assert findings(first) == {"critical missing mlx5_1"} and "since" not in first
    assert node_record.read_bytes() == before


def test_a_record_from_before_a_reboot_gives_way_to_the_nodes(tree, node_record, run, file):
    file.write_bytes(VERSION_1.read_bytes())
    write(tree.root, {BOOT_ID: "11111111-7b1e-4c6d-9a88-2d5e6f708192"})
    node_record.unlink()
    extra = Card(tree, "mlx5_7", 7)
    run("--since", node_record)
    extra.unplug()
    assert findings(as_json(run("-f", "json"))) == {"critical missing mlx5_7"}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.chmod(0o666),
        lambda path: path.write_text("rdmastat-since 1\ncut"),
        plant_later_version,
    ],
    ids=["open to all", "damaged", "later version"],
)
def test_a_bad_node_record_does_not_fail_a_look(host, tree, node_record, spoil):
    spoil(node_record)
    look = rdmastat(host, "--root", tree.root, *PATIENT, "--health")
    assert look.stdout.startswith("RDMA OK") and "not judged" in look.stdout


def test_a_record_that_is_never_replaced_does_not_keep_one_error_fresh(cards, run):
    run("--health=drain")
    write(cards[0].function, aer("fatal", 1))
    full_disk = ["prlimit", "--fsize=100"]
    assert run("--health=drain", under=full_disk).status == 1

    later = run("--health=drain", under=[*AN_HOUR_LATER, *full_disk])

    assert later.status == 2 and later.stdout.startswith("RDMA UNKNOWN: --since: File too large")


def test_remembered_damage_keeps_a_node_drained(cards, run):
    run("--health=drain")
    cards[0].count(symbol_error=500)
    assert run("--health=drain").status == 1
    later = run("--health=drain", under=AN_HOUR_LATER)
    assert later.status == 1 and later.stdout.startswith("RDMA WARNING: mlx5_0:1 ")
