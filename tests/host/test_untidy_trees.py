"""Sysfs as real hosts have it: faults that users have reported against other collectors."""

import json
import os
import re
from pathlib import Path

import pytest

from support.product import PATIENT, Collectd, Poller, rdmastat, report
from support.tree import write

MACHINE_FORMATS = ["json", "putval", "graphite", "influx", "prometheus"]
SPEED_GAUGES = {"link_speed_bps", "tx_percent", "rx_percent"}


def port_of(host, tree, device="mlx5_0", **options):
    return report(host, "--root", tree.root, **options).port(device)


def output(host, tree, format):
    """Two reports, so that there are rates; one for the formats that show only rates."""
    options = ["--root", tree.root, "--deadline", 30, "-f", format]
    return rdmastat(host, *options, 0.05, 1 if format in ("table", "graphite") else 2).stdout


def change(poller, folder, files):
    """The port's reports from a change of its files until it has settled."""
    start = len(poller.history)
    write(folder, files)
    poller.fresh()
    poller.next()
    return [result["ports"][0] for result in poller.history[start:]]


@pytest.fixture
def watch(host, tree):
    def start(*args):
        poller = Poller(host, "--root", tree.root, *args, interval=0.05)
        poller.next()
        return poller

    return start


@pytest.mark.parametrize("text", ["N/A (no PMA)", "", "-1", "12 monkeys", "1.5", "0x", 2**64])
def test_a_counter_that_is_no_number_is_absent(host, tree, text):
    tree.add_port("i40iw0", counters={"port_xmit_data": text, "symbol_error": text})
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1})
    result = report(host, "--root", tree.root)
    assert (result.port("i40iw0")["counters"], result.port("i40iw0")["state"]) == ({}, "ACTIVE")
    assert result.port("mlx5_0")["counters"]["tx_bytes"] == 4


def test_a_sum_with_an_unreadable_term_is_absent(host, tree):
    terms = {"ip4OutOctets": 1, "ip6OutOctets": "N/A", "ip4InOctets": 3, "ip6InOctets": 4}
    tree.add_port("irdma0", hw_counters=terms)
    counters = port_of(host, tree, "irdma0")["counters"]
    assert counters == {"ip4OutOctets": 1, "ip4InOctets": 3, "ip6InOctets": 4, "rx_bytes": 7}


def test_a_fault_is_logged_once_and_once_when_it_clears(tree, watch):
    folder = tree.add_port("mlx5_0", counters={"symbol_error": 1, "port_rcv_errors": 2})
    poller = watch()
    quiet = len(poller.log)
    port = change(poller, folder, {"counters/symbol_error": "N/A (no PMA)"})[-1]
    assert port["counters"] == {"port_rcv_errors": 2, "rx_errors": 2}
    for _ in range(10):
        poller.next()
    (complaint,) = poller.log[quiet:]
    assert "mlx5_0" in complaint and "symbol_error" in complaint

    write(folder, {"counters/symbol_error": 9})
    port = poller.until(lambda r: r.port("mlx5_0")["counters"]["symbol_error"]).port("mlx5_0")
    assert "symbol_error" not in port["rates"]
    poller.fresh()
    (relief,) = poller.log[quiet + 1 :]
    assert "mlx5_0" in relief


@pytest.mark.parametrize("rate", ["0 GB/sec", "0 Gb/sec (4X SDR)", "", "fast", None])
def test_without_a_usable_rate_there_is_no_speed(tree, watch, rate):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1, "port_rcv_data": 1}, rate=rate)
    port = watch().next().port("mlx5_0")
    assert not port["gauges"].keys() & SPEED_GAUGES
    assert (port["gauges"]["state"], port["rates"]["tx_bytes"]) == (4, 0)


def test_a_decimal_comma_in_the_locale_changes_nothing(host, tree):
    folder = host.folder()
    host.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"])
    german = {"LOCPATH": str(folder), "LC_ALL": "de_DE"}
    assert host.run(["locale", "decimal_point"], env=german).stdout == ",\n"

    tree.add_port("mlx5_0", rate="2.5 Gb/sec (1X SDR)")
    with Poller(host, "--root", tree.root, interval=0.05, env=german) as poller:
        assert poller.fresh().port("mlx5_0")["gauges"]["link_speed_bps"] == 2_500_000_000
    with Collectd(host, f'Root "{tree.root}"', env=german) as collectd:
        assert collectd.next()["rdma_port-mlx5_0-1/gauge-link_speed_bps"] == 2_500_000_000


def test_whatever_is_there_is_reported(host, tree):
    tree.add_port("efa_0", hw_counters={"tx_bytes": 2, "lifespan": 10})
    tree.add_port("mlx4_0", counters={"port_rcv_packets": 3}, state=None, phys_state=None)
    (tree.devices / "portless").mkdir()
    result = report(host, "--root", tree.root)
    assert result.port("efa_0")["counters"] == {"tx_bytes": 2}
    assert "lifespan" not in json.dumps(result)
    assert result.port("mlx4_0")["counters"] == {"port_rcv_packets": 3, "rx_pkts": 3}
    assert "state" not in result.port("mlx4_0")["gauges"]


@pytest.mark.parametrize(
    "parent, pci", [("0000:1a:00.0", "0000:1a:00.0"), ("mlx5_core.sf.2", None)]
)
def test_a_device_has_its_labels(host, tree, parent, pci):
    tree.add_port("mlx5_0")
    folder = tree.root / "sys/devices" / parent
    folder.mkdir(parents=True)
    (folder / "driver").symlink_to("../../bus/pci/drivers/mlx5_core")
    (tree.devices / "mlx5_0/device").symlink_to(f"../../../devices/{parent}")
    write(tree.devices / "mlx5_0", {"fw_ver": "28.39.1002", "node_guid": "b83f:d203:00a6:7c1e"})

    device = report(host, "--root", tree.root).device("mlx5_0")

    labels = [device.get(name) for name in ("driver", "pci", "firmware", "node_guid")]
    assert labels == ["mlx5_core", pci, "28.39.1002", "b83f:d203:00a6:7c1e"]


def test_a_single_report_without_a_device_fails(host, tree):
    result = rdmastat(host, "--root", tree.root, "-f", "json", check=False)
    assert result.status == 1 and "no RDMA device" in result.stderr


@pytest.mark.parametrize("front_end", [Poller, Collectd])
def test_a_device_that_comes_later_needs_no_restart(host, tree, front_end):
    args = ["--root", tree.root] if front_end is Poller else [f'Root "{tree.root}"']
    with front_end(host, *args, interval=0.05) as running:
        for _ in range(5):
            running.next()
        tree.add_port("mlx5_0", hw_counters={"tx_bytes": 123456789})
        assert "123456789" in str(running.fresh())
    notices = [line for line in running.log if "no RDMA device" in line]
    assert ["cleared" in notice for notice in notices] == [False, True]
    assert not any("suspend" in line for line in running.log)


@pytest.mark.parametrize(
    "rate", ["25 Gb/sec (1X EDR)", "50 Gb/sec (2X EDR)", "100 Gb/sec (4X EDR)"]
)
def test_a_word_is_four_bytes_at_any_width(tree, watch, rate):
    folder = tree.add_port("mlx5_0", counters={"port_xmit_data": 5000}, rate=rate)
    ports = change(watch(), folder, {"counters/port_xmit_data": 6000})
    assert ports[-1]["counters"] == {"port_xmit_data": 24000, "tx_bytes": 24000}
    assert sum(port["rates"]["tx_bytes"] > 0 for port in ports) == 1


CEILINGS = {
    "excessive_buffer_overrun_errors": 15,
    "link_downed": 255,
    "port_xmit_discards": 65535,
    "port_xmit_wait": 4294967295,
}


def test_counters_at_their_ceiling_are_flagged_and_have_no_rate(tree, watch):
    tree.add_port("full", counters=CEILINGS | {"symbol_error": 255})
    tree.add_port("nearly", counters={name: value - 1 for name, value in CEILINGS.items()})
    result = watch().next()
    full, nearly = result.port("full"), result.port("nearly")
    assert full["counters"].items() >= CEILINGS.items()
    assert set(full["at_ceiling"]) - {"link_downs", "tx_drops"} == CEILINGS.keys()
    assert full["gauges"]["counters_at_ceiling"] == 4
    assert full["rates"] == {"symbol_error": 0}
    assert not nearly.get("at_ceiling") and nearly["gauges"]["counters_at_ceiling"] == 0


def test_a_service_logs_the_ceiling_that_makes_a_finding_and_no_other(host, tree):
    tree.add_port("a0", counters={"symbol_error": 65535, "port_xmit_discards": 65535})
    args = "--root", tree.root, *PATIENT, "-f", "prometheus"

    (line,) = rdmastat(host, *args, 0.05, 3).stderr.splitlines()

    assert "a0:1: symbol_error is at its ceiling" in line
    assert rdmastat(host, *args).stderr == ""


def test_a_wide_counter_passes_the_32_bit_ceiling_unflagged(host, tree):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 2**32 - 1, "unicast_xmit_packets": 1})
    assert not port_of(host, tree).get("at_ceiling")


def test_the_64_bit_files_of_older_stacks_win_unless_they_are_dead(tree, watch):
    folder = tree.add_port(
        "mlx4_0",
        counters={"port_xmit_data": 2**32 - 1, "port_rcv_data": 7},
        counters_ext={"port_xmit_data_64": 2**33, "port_rcv_data_64": 0},
    )
    port = change(watch(), folder, {"counters_ext/port_xmit_data_64": 2**34})[-1]
    assert port["counters"]["tx_bytes"] == port["counters"]["port_xmit_data_64"] == 2**36
    assert port["counters"]["rx_bytes"] == 28
    assert "tx_bytes" in port["rates"]


@pytest.mark.parametrize("words", [2**61, 2**62 + 5, 2**64 - 2])
def test_huge_totals_are_never_negative(host, tree, words):
    tree.add_port("mlx5_0", counters={"port_rcv_data": words, "unicast_rcv_packets": 1})
    masked = 4 * words % 2**63
    with Collectd(host, f'Root "{tree.root}"', interval=0.05) as collectd:
        assert collectd.next()["rdma-mlx5_0-1/derive-rx_bytes"] == masked
    assert re.search(rf'derive-rx_bytes" .*:{masked}$', output(host, tree, "putval"), re.M)
    assert f"rx_bytes={masked}i" in output(host, tree, "influx")
    assert re.search(r"derive-rx_bytes 0(\.0*)? ", output(host, tree, "graphite"))
    assert re.search(r"rx_bytes_total\{.*\} \d", output(host, tree, "prometheus"))


@pytest.mark.parametrize("boundary", [2**61, 2**62])
def test_passing_a_boundary_of_the_byte_total_gives_no_spike(tree, watch, boundary):
    folder = tree.add_port("mlx5_0", counters={"port_rcv_data": boundary - 1})
    ports = change(watch(), folder, {"counters/port_rcv_data": boundary + 1})
    assert all(0 <= port["rates"].get("rx_bytes", 0) < 10**6 for port in ports)


@pytest.mark.parametrize(
    "before, after", [(4294967290, 1000000005), (5000, 0)], ids=["wrap", "reset"]
)
def test_a_decrease_costs_one_interval_of_rate(tree, watch, before, after):
    folder = tree.add_port("mlx5_0", hw_counters={"out_of_buffer": before})
    ports = change(watch(), folder, {"hw_counters/out_of_buffer": after})
    rates = [port.get("rates", {}).get("out_of_buffer") for port in ports]
    assert rates.count(None) == 1 and set(rates) == {None, 0}
    assert ports[-1]["counters"] == {"out_of_buffer": after}


def test_the_name_of_a_device_changes_nothing(host, tree):
    names = ["ibp202s0", "mlx5_2", "mlx5_10", "x" * 63]
    for name in names:
        tree.add_port(name, counters={"port_xmit_data": 5}, hw_counters={"np_cnp_sent": 6})
    ports = report(host, "--root", tree.root)["ports"]
    assert [port.pop("device") for port in ports] == names
    assert all(port == ports[0] for port in ports) and ports[0]["counters"]["cnp_sent"] == 6
    with Collectd(host, f'Root "{tree.root}"', interval=0.05) as collectd:
        values = collectd.next()
    assert [value for name, value in values.items() if name.endswith("-tx_bytes")] == [20] * 4


ODD_NAMES = ["SwLinkUp,32", "SwLinkUp_32", "RNR received", "a=b", "y" * 70 + "1", "y" * 70 + "2"]
FIELD = r"[A-Za-z0-9_-]{1,63}"
SERIES = {
    "putval": rf'^PUTVAL "[^/]+/rdma-a-1/derive-({FIELD})" \S+ [\d.]+:(?:70\d)$',
    "graphite": rf"^[^. ]+\.rdma-a-1\.derive-({FIELD}) \S+ [\d.]+$",
    "influx": r"[ ,]((?:[^ ,=\\\n]|\\[ ,=])+)=70\di",
    "prometheus": r'^(rdma_port_[a-z0-9_]+)\{device="a",port="1"\} 70\d$',
}


@pytest.mark.parametrize("format", MACHINE_FORMATS)
def test_odd_and_long_counter_names_stay_valid_and_apart(host, tree, format):
    counters = {name: 700 + i for i, name in enumerate(ODD_NAMES)}
    tree.add_port("a", hw_counters=counters)
    text = output(host, tree, format)
    if format == "json":
        assert json.loads(text.splitlines()[0])["ports"][0]["counters"].items() >= counters.items()
    else:
        series = {name for name in re.findall(SERIES[format], text, re.M) if "rnr_naks" not in name}
        assert len(series) == len(counters), text


def test_dangling_class_entries_cost_one_message(tree, watch):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1})
    (tree.devices / "mlx5_1").symlink_to("../../devices/pci0000:00/infiniband/mlx5_1")
    poller = watch()
    for _ in range(5):
        assert [port["counters"]["tx_bytes"] for port in poller.next()["ports"]] == [4]
    (message,) = poller.log
    assert "dangling" in message and "mount" in message


def test_a_thousand_polls_leave_no_descriptor_open(host, tree):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1, "symbol_error": "N/A"}, rate=None)
    (tree.devices / "mlx5_1").symlink_to("nowhere")
    with Poller(host, "--root", tree.root, interval=0.002) as poller:

        def descriptors():
            """The fewest of several looks, since a poll opens some files for a moment."""
            folder = Path(f"/proc/{poller.process.pid}/fd")
            return min(len(os.listdir(folder)) for _ in range(20) if poller.fresh())

        first = descriptors()
        for _ in range(1000):
            poller.next()
        assert descriptors() == first


def test_each_port_finds_its_netdev_among_those_of_the_pci_function(host, tree):
    tree.add_port("mlx4_0", 1)
    tree.add_port("mlx4_0", 2)
    dev_ports = {"ib0/dev_port": 0, "ib0.8001/dev_port": 0, "ib1/dev_port": 1}
    write(tree.devices / "mlx4_0/device/net", dev_ports)
    ports = report(host, "--root", tree.root)["ports"]
    assert [(port["netdev"], port["lid"]) for port in ports] == [("ib0", 12), ("ib1", 12)]
