"""/etc/rdmastat.conf, in both front ends."""

import os
import re
import sys

import pytest

from support.cards import POLLING, Card
from support.machine import WITH_OWN_MOUNTS
from support.product import PATIENT, RDMASTAT, Collectd, rdmastat, report
from support.tree import write


@pytest.fixture
def cards(tree):
    return [Card(tree, f"mlx5_{slot}", slot) for slot in range(4)]


@pytest.fixture
def file(tree, cards):
    (tree.root / "etc").mkdir()
    return tree.root / "etc/rdmastat.conf"


@pytest.fixture
def run(host, tree):
    return lambda *args: rdmastat(host, "--root", tree.root, *PATIENT, *args, check=False)


def devices(host, tree, *args):
    return [port["device"][-1] for port in report(host, "--root", tree.root, *args)["ports"]]


@pytest.mark.parametrize(
    "text",
    [
        'ExcludeDevice "mlx5_0" "mlx5_1"\nExpect "2x400G"\n',
        "\ufeff# Rails\r\n\r\n\texcludedevice\tmlx5_0 mlx5_1 # storage\r\nEXPECT 2x400G",
        "ExcludeDevice = 'mlx5_0', 'mlx5_1';\rExpect=2x400G#two\r",
        'ExcludeDevice: mlx5_0, mlx5_1\nExpect"2 x 400 Gb/s"\n',
        '<Plugin rdma>\n  ExcludeDevice "/_[01]$|\\\\.#/"\n  Expect 1x400G\n  Expect 1\n</Plugin>',
    ],
)
def test_a_file_as_people_type_it(file, cards, run, text):
    file.write_bytes(text.encode())
    result = run("--health")
    assert (result.stdout.splitlines()[0], result.stderr) == ("RDMA OK: 2 ports active", "")
    cards[3].set(POLLING)
    assert run("--health").status == 2


@pytest.mark.parametrize(
    "line, words",
    [
        ("Expext 4", "unknown key"),
        ("--expect 4", "unknown key"),
        ("Expect 8*400G", "8*400G"),
        ("Expect 9 x 400G", '"x"'),
        ("Expect", "needs a value"),
        ("Preset all lean", "takes one value"),
        ('Device "mlx5_0', "not closed"),
        ("Device \u201cmlx5_0\u201d", "typographic"),
        ("Interval 5", "LoadPlugin"),
        ('ConfigFile "other"', "cannot name another"),
    ],
)
def test_a_wrong_line_is_named_and_costs_only_itself_and_the_verdict(
    host, tree, file, run, line, words
):
    file.write_text(f"# A node\n\n{line}\nExcludeDevice mlx5_0\n")
    verdict = run("--health")
    assert verdict.status == 3 and verdict.stdout.startswith(f"RDMA UNKNOWN: {file}:3: "[:80])
    assert f"{file}:3: " in verdict.stderr and words in verdict.stderr
    assert devices(host, tree) == ["1", "2", "3"]
    with Collectd(host, f'Root "{tree.root}"', interval=0.05) as collectd:
        assert collectd.next()["rdma_host/gauge-ports_active"] == 3
    (error,) = [line for line in collectd.log if line.startswith("[error]")]
    assert f"{file}:3: " in error and words in error


def test_a_wrong_line_neither_drains_nor_resumes_and_leaves_no_past(file, run, tmp_path):
    """The wrong line may be the one that makes a finding harmless."""
    file.write_text("Expect 5\nIgnoreFnding missing\n")
    record = tmp_path / "record"
    result = run("--health=drain", "--since", record)
    assert result.status == 2 and ":2: " in result.stdout.splitlines()[0]
    assert not record.exists()


@pytest.mark.parametrize(
    "plant, words",
    [
        (lambda file: file.write_text("Expect 4\n", "utf-16"), "UTF-8"),
        (lambda file: file.write_text("#" * (1 << 20) + "\n"), "too large"),
        (lambda file: file.write_text("wrong\n" * 1000), ":20: "),
        (os.mkdir, "directory"),
    ],
)
def test_a_file_that_cannot_be_read_never_passes_for_ok(file, run, plant, words):
    plant(file)
    result = run("--health")
    assert result.status == 3 and words in result.stderr.splitlines()[-1]


def test_own_options_add_to_lists_and_override_single_values(host, tree, file, run):
    file.write_text("ExcludeDevice mlx5_0\nPreset lean\nExpect 2x400G\n")
    assert devices(host, tree, "-x", "mlx5_1") == ["2", "3"]
    assert "port_xmit_data" not in run("-f", "json").stdout
    assert "port_xmit_data" in run("-f", "json", "--preset", "all").stdout
    statuses = [run("--health", "--expect", spec).status for spec in ("1", "2", "2x400G")]
    assert statuses == [0, 2, 0], "the same Expect in both places counts once"

    block = f'ExcludeDevice "mlx5_1"\nPreset "all"\nRoot "{tree.root}"'
    with Collectd(host, block, interval=0.05) as collectd:
        found = re.findall(r"mlx5_(\d)-1/derive-port_xmit_data", " ".join(collectd.next()))
    assert found == ["2", "3"]


def test_another_file_takes_its_place_and_must_be_there(host, tree, file, run):
    file.write_text("ExcludeDevice mlx5_0\n")
    other = host.folder() / "other"
    missing = run("--config", other)
    assert missing.status == 2 and f"{other}: No such file" in missing.stderr

    other.write_text(f'ExcludeDevice mlx5_3 mlx5_2\nRoot "{tree.root}"\n')
    assert devices(host, tree, "--config", other) == ["0", "1"]
    with Collectd(host, f'ConfigFile "{other}"', interval=0.05) as collectd:
        assert collectd.next()["rdma_host/gauge-ports_active"] == 2


def test_what_a_file_adds_for_the_stores_leaves_the_views_alone(file, run):
    file.write_text('Preset "lean"\nMetric "phys_state"\nExcludeDevice "mlx5_0"\n')
    assert " TX Gb/s " in run(0.05, 1).stdout
    trace = run("-f", "trace", 0.05, 2).stdout
    assert '"tx_bytes"' in trace and "phys_state" not in trace and "mlx5_0" not in trace


@pytest.mark.parametrize(
    "pattern, selected",
    [
        ("mlx5_0,mlx5_1", "01"),
        ("mlx5_[0,2], mlx5_3:1", "023"),
        ("mlx5_0/1", "0"),
        ("mlx5_[12]/*", "12"),
        ("ib0", "1"),
        ("bond0,ib0", "12"),
    ],
)
def test_devices_as_users_name_them(host, tree, cards, run, pattern, selected):
    write(cards[1].function, {"net/ib0/dev_port": 0})
    write(cards[2].port, {"gid_attrs/ndevs/0": "bond0"})
    assert devices(host, tree, "-d", pattern) == list(selected)
    assert devices(host, tree, "-x", pattern) == sorted(set("0123") - set(selected))
    assert run("-f", "trace", "-d", pattern, 0.01, 1).stderr == ""


def test_a_comma_separates_metrics_but_for_hfi1s_names(host, tree):
    tree.add_port("hfi1_0", hw_counters={"a": 1, "b": 2, "c": 3, "RcRnrNak,32": 4})
    port = report(host, "--root", tree.root, "-m", "a,RcRnrNak,32,b").port("hfi1_0")
    assert port["counters"] == {"a": 1, "b": 2, "RcRnrNak,32": 4}


LISTEN = """
import socket, subprocess, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
log.bind("/dev/log")
subprocess.run(sys.argv[1:])
print(log.recv(4096).decode())
"""


@pytest.mark.parametrize(
    "option, words",
    [("--expect=8*400G", "8*400G"), ("--since=/no/such/folder/record", "No such file")],
)
def test_a_check_that_is_set_up_wrongly_tells_syslog(host, tree, cards, option, words):
    own_dev = [*WITH_OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs none /dev && exec "$@"', "sh"]
    check = [RDMASTAT, "--root", tree.root, *PATIENT, option, "--health"]
    verdict, *_, logged = host.run(
        [*own_dev, sys.executable, "-c", LISTEN, *check]
    ).stdout.splitlines()
    assert verdict.startswith("RDMA UNKNOWN: ") and words in verdict
    assert " rdmastat: " in logged and words in logged
