"""Flags and plugin keys as people type them: they work, or the message names the cause."""

import json
import socket

import pytest

from support.product import COLLECTD, PATIENT, PLUGIN, Collectd, rdmastat


@pytest.fixture(autouse=True)
def ports(tree):
    for name in "a0", "a1", "a2":
        tree.add_port(name, hw_counters={"tx_bytes": 1, "frobs": 2})


@pytest.mark.parametrize(
    "args, words",
    [
        ("--frobnicate", "--frobnicate --help"),
        ("-Z", "Z --help"),
        ("--format", "--format"),
        ("--format xml", "--format xml table json putval graphite influx prometheus"),
        ("--group-by team", "--group-by team pid name user job pod namespace cgroup none"),
        ("--preset thin", "--preset thin all lean"),
        ("--source ioctl", "--source ioctl auto sysfs"),
        ("--group-devices=maybe", "--group-devices maybe true false"),
        ("--max-groups many", "--max-groups many number"),
        ("--max-groups -3", "--max-groups -3"),
        ("--max-groups 99999999999999999999", "--max-groups 99999999999999999999"),
        ("--peak-interval 1ms", "--peak-interval 1ms 10"),
        ("--deadline soon", "--deadline soon ms"),
        ("--deadline nan", "--deadline nan"),
        ("--device /(/", "--device /(/"),
        ("--metric /[/", "--metric /[/"),
        ("--metric /.{1,32767}/", "--metric /.{1,32767}/ large"),
        ("0", "INTERVAL 0"),
        ("0,5", "INTERVAL 0,5 point"),
        ("--gpu amdgpu 2", "--gpu=amdgpu"),
        ("5parsecs", "INTERVAL 5parsecs"),
        ("1 1.5", "COUNT 1.5"),
        ("1 2 three", "three"),
    ],
)
def test_a_wrong_flag_is_explained(host, tree, args, words):
    result = rdmastat(host, "--root", tree.root, *args.split(), check=False)
    assert (result.status, result.stdout) == (2, "")
    assert [word for word in words.split() if word not in result.stderr] == [], result.stderr


@pytest.mark.parametrize(
    "args, words",
    [
        (["--peak-interval", 20], "peak interval is no shorter"),
        (["--peak-interval", 10], "peak interval is no shorter"),
        (["--hostname", ""], "--hostname is empty"),
        (["--prefix", "site."], "--prefix has no effect"),
        (["--exclude-metric", "frob"], '"frob" matches no metric'),
        (["--exclude-metric", "frobs", "--preset", "lean", "--peak-interval", 1], None),
        (["--exclude-metric", "tx_bytes", "--metric", "frobs", "--prefix", ""], None),
    ],
)
def test_a_flag_that_can_do_nothing_is_pointed_out_and_stops_nothing(host, tree, args, words):
    result = rdmastat(host, "--root", tree.root, *PATIENT, "-f", "json", *args, 10, 1)
    assert json.loads(result.stdout)["host"] == socket.gethostname()
    assert [words in line for line in result.stderr.splitlines()] == [True] * bool(words)


def test_a_root_that_is_not_there_is_named(host):
    result = rdmastat(host, "--root", "/no/such/folder", "-f", "json", check=False)
    assert result.status in (1, 2) and "/no/such/folder" in result.stderr


@pytest.mark.parametrize("interval", ["0.1", ".1", "100ms", "0.1s", "100MS", "0.002m"])
def test_ways_to_write_an_interval(host, tree, interval):
    text = rdmastat(host, "--root", tree.root, "-f", "PutVal", interval, 1).stdout
    assert f" interval={0.12 if interval.endswith('m') else 0.1}" in text


def test_a_count_gives_that_many_reports_and_rates_from_the_second(host, tree):
    options = ["--root", tree.root, "--deadline", 30, "-f", "json", "--hostname", "n7"]
    reports = [json.loads(line) for line in rdmastat(host, *options, 0.05, 3).stdout.splitlines()]
    assert [bool(report["ports"][0].get("rates")) for report in reports] == [False, True, True]
    assert {report["host"] for report in reports} == {"n7"}


@pytest.mark.parametrize(
    "line, words",
    [
        ('Devise "a0"', "Devise Device"),
        ('GroupBy "team"', "GroupBy team pid name user job pod namespace cgroup none"),
        ('Preset "thin"', "Preset thin all lean"),
        ('Preset "all" "lean"', "Preset"),
        ('GroupDevices "maybe"', "GroupDevices maybe true false"),
        ("MaxGroups 1.5", "MaxGroups 1.5"),
        ("MaxGroups true", "MaxGroups true"),
        ("PeakInterval 0.001", "PeakInterval 0.001 10"),
        ('Deadline "0,5"', "Deadline 0,5 point"),
        ("Deadline -1", "Deadline -1"),
        ('Device "/(/"', "Device /(/"),
        (r'Metric "/(|)(\\1\\1)*/"', "Metric back-references"),
        ('Device ""', "Device"),
        ('<Device "a0">\nMetric "x"\n</Device>', "Device"),
    ],
)
def test_a_wrong_key_is_explained_and_collectd_carries_on(host, tree, line, words):
    with Collectd(host, f'{line}\nRoot "{tree.root}"', interval=0.05) as collectd:
        assert collectd.next()["rdma-a2-1/derive-tx_bytes"] == 1
    (error,) = [line for line in collectd.log if line.startswith("[error]")]
    assert [word for word in words.split() if word not in error] == [], error


NEXT_BLOCK = "\n</Plugin>\n<Plugin rdma>\n"


@pytest.mark.parametrize(
    "config",
    [
        'Device "a0"\nDevice "a1"\nPreset "lean"',
        'DEVICE "a0"\ndevice "a1"\npReSeT "LEAN"\ngroupby "Name"\nSOURCE Sysfs',
        "Device a0 a1\nPreset lean\nGroupBy name user",
        'Device "a0" "a1"\r\nPreset "lean"\r\nMaxGroups 5\r',
        f'Device "a0"\nPreset "all"{NEXT_BLOCK}Device "a1"\nPreset "lean"',
        f'Device "a2"\nPreset "lean"{NEXT_BLOCK}IgnoreSelected true',
        'IgnoreSelected "True"\nDevice "a2"\nPreset "lean"',
        'IgnoreSelected yes\nDevice "a2"\nPreset "lean"\nGroupDevices off\nGPU "no"',
        'IgnoreSelected false\nDevice "a[01]"\nPreset "lean"',
        'ExcludeDevice a2\nPreset lean\nMaxGroups "5"\nQPInterval "0.5"\nDeadline "20s"',
        'ExcludeDevice a2\nPreset lean\nMaxGroups 100.0\nQPInterval 0.5\nPeakInterval "20ms"',
    ],
    ids=lambda config: " ".join(config.split()),
)
def test_ways_to_ask_for_the_lean_readings_of_two_devices(host, tree, config):
    with Collectd(host, f'Root "{tree.root}"\n{config}', interval=0.05) as collectd:
        values = collectd.next()
    assert [values.under(f"rdma-a{i}-1") for i in range(3)] == [{"tx_bytes": 1}] * 2 + [{}]
    (line,) = [line for line in collectd.log if "rdma plugin" in line]
    assert "polls every 0.05 s" in line


def test_the_plugin_exports_one_symbol(host):
    symbols = host.run(["nm", "--dynamic", "--defined-only", "--just-symbols", PLUGIN]).stdout
    assert symbols.split() == ["module_register"]


def test_the_plugin_calls_only_what_collectd_5_8_had(host):
    def symbols(which, path):
        names = host.run(["nm", "--dynamic", which, "--just-symbols", path]).stdout.split()
        return {name for name in names if "@GLIBC" not in name}

    from_collectd = symbols("--undefined-only", PLUGIN) & symbols("--defined-only", COLLECTD)
    assert "plugin_dispatch_values" in from_collectd
    assert from_collectd <= {
        "cdtime",
        "hostname_g",
        "plugin_dispatch_notification",
        "plugin_dispatch_values",
        "plugin_get_ds",
        "plugin_get_interval",
        "plugin_log",
        "plugin_register_complex_config",
        "plugin_register_complex_read",
        "plugin_register_init",
        "plugin_register_read",
        "plugin_register_shutdown",
        "sstrncpy",
    }
