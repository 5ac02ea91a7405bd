"""What `rdmastat --health` prints and how it exits, and the plugin's gauges at start-up."""

import os
import re

import pytest

from support.cards import INIT, POLLING, Card, rate
from support.product import PATIENT, Collectd, Poller, rdmastat, report
from support.tree import write
from support.verdicts import Judge, findings

NO_RECORD = "There is no record yet, so errors and flaps were not judged: see --since\n"


@pytest.fixture
def cards(tree):
    return [Card(tree, f"mlx5_{slot}", slot) for slot in range(8)]


@pytest.fixture
def health(host, tree):
    return lambda *args: rdmastat(host, "--root", tree.root, *PATIENT, *args, check=False)


def test_the_verdict_in_words(host, tree, cards):
    judge = Judge(host, "--root", tree.root, "--expect", "8x400G")
    assert judge.run().stdout == f"RDMA OK: 8 ports active\n{NO_RECORD}"
    assert judge.run().stdout == "RDMA OK: 8 ports active\n"
    cards[5].unplug()
    cards[2].set(rate(200))
    cards[0].remove_uverbs()

    result = judge.run("--ignore-finding", "uverbs")

    assert re.sub(r" \d\d:\d\d:\d\d", " 03:12:07", result.stdout).splitlines() == [
        "RDMA CRITICAL: mlx5_5 missing; mlx5_2:1 200G, expected 400G",
        "critical  missing  mlx5_5 (0000:53:00.0) left at 03:12:07. See the kernel's log; "
        "seen since 03:12:07",
        "critical  slow     mlx5_2:1 runs at 200G (2X NDR), expected 400G. "
        "Reseat or replace the cable; seen since 03:12:07",
    ]
    assert result.stderr == ""
    assert judge.run().stdout.splitlines()[-1].startswith("warning   uverbs   mlx5_0 has no ")


def test_the_time_at_which_an_adapter_left_is_local(host, tree, cards):
    options = ["--root", tree.root, *PATIENT, "--since", host.folder() / "since"]
    zone = {"TZ": "LAB-5:30"}
    seconds = report(host, *options, env=zone).time + 5.5 * 3600
    cards[0].unplug()
    text = report(host, *options, env=zone)["findings"][0]["text"]
    hour, minute, second = map(int, re.search(r"left \w+ (\d+):(\d+):(\d+)", text).groups())
    assert (3600 * hour + 60 * minute + second - int(seconds)) % 86400 < 60


@pytest.mark.parametrize("name", ["mlx5_0", "n" * 200, "a|b\x1bé"])
def test_the_first_line_is_80_plain_characters_at_most(cards, health, name):
    cards[0].unregister()
    cards[0].register(name)
    for card in cards:
        card.set(INIT)
    cards[0].set(POLLING)
    first, *rest, _ = health("--health", "--expect", 8).stdout.splitlines()
    assert len(first) <= 80 and re.fullmatch(r"RDMA CRITICAL: [ -{]*; \d more", first)
    assert first.count(";") + int(first.split()[-2]) == len(rest) == 8


@pytest.mark.parametrize(
    "flag, statuses",
    [
        ("--health", [0, 1, 2, 3]),
        ("--health=nagios", [0, 1, 2, 3]),
        ("--health=drain", [0, 0, 1, 2]),
    ],
)
def test_exit_statuses(cards, health, flag, statuses):
    cards[0].set(rate(200))
    cases = [["-x", "mlx5_0"], [], ["--expect", "8x400G"], ["-d", "absent"]]
    results = [health(flag, *case) for case in cases]
    assert [result.status for result in results] == statuses
    assert [r.stdout.split()[1] for r in results] == ["OK:", "WARNING:", "CRITICAL:", "UNKNOWN:"]

    for wrong in ["--no-such-flag"], ["--expect", "eight"], ["1"], ["--check"]:
        for result in health(flag, *wrong), health(*wrong, flag):
            cause = result.stderr.removeprefix("rdmastat: ").rstrip()
            assert result.status == statuses[3] and cause
            assert result.stdout == f"RDMA UNKNOWN: {cause}"[:80] + "\n"


def test_a_host_without_rdma(health):
    assert health("--health").status == 3
    fine = health("--health", "--expect", 0)
    assert (fine.status, fine.stdout, fine.stderr) == (0, "RDMA OK: 0 ports active\n", "")
    assert health("--health", "--expect", 1).status == 2


def test_a_port_without_a_state_is_unknown(cards, health):
    cards[0].set({"state": None})
    result = health("--health", "--expect", 8)
    assert result.status == 3
    assert result.stdout == f"RDMA UNKNOWN: the state of mlx5_0:1 is unknown\n{NO_RECORD}"


@pytest.mark.parametrize(
    "spec", ["8x400G", "8X400g", "8x400", " 8 x 400 Gb/s\r", "8×400Gbps", "4x400G, 4x400G", "8"]
)
def test_expect_as_people_type_it(cards, health, spec):
    assert health("--health", "--expect", spec).status == 0
    cards[0].set(POLLING)
    assert health("--health", "--expect", spec).status == 2


@pytest.mark.parametrize(
    "spec", ["", "x400G", "8x", "400G", "-1", "8x400M", "1x2,5", "0x1G", "8x0"]
)
def test_a_wrong_expect_is_named(health, spec):
    result = health("--expect", spec)
    assert result.status == 2 and f'"{spec}"' in result.stderr and "8x400G" in result.stderr


def test_other_reports_have_the_findings_and_keep_their_status(host, tree, cards, health):
    cards[0].set(rate(200))
    result = health("-f", "json", "--expect", "8x400G")
    assert (result.status, result.stderr) == (0, "")
    (finding,) = report(host, "--root", tree.root)["findings"]
    subject = {"rule": "slow", "severity": "warning", "device": "mlx5_0", "port": 1}
    assert finding.items() >= subject.items()
    assert finding["text"].startswith("mlx5_0:1 runs at 200G (2X NDR), like ports at 400G")
    assert "findings" not in report(host, "--root", tree.root, "--exclude-metric", "health")


def test_health_alone_reads_what_it_needs_and_reports_nothing_else(host, tree, cards):
    cards[0].set(rate(200))
    cards[1].count(symbol_error=65535)
    with Collectd(host, f'Root "{tree.root}"\nMetric "health"') as collectd:
        values = collectd.next()
    assert {name.rpartition("/")[2] for name in values} == {"gauge-health"}
    assert {name.split("/")[0] for name, value in values.items() if value} == {
        "rdma_port-mlx5_0-1",
        "rdma_device-mlx5_0",
        "rdma_port-mlx5_1-1",
        "rdma_device-mlx5_1",
        "rdma_host",
    }


@pytest.mark.parametrize("is_sick", [False, True])
def test_the_plugin_tells_once_what_is_wrong_at_start_up(host, tree, cards, is_sick):
    cards[0].count(port_xmit_wait=2**32 - 1)
    if is_sick:
        cards[5].unplug()
        cards[2].set(rate(200))
    with Collectd(host, f'Root "{tree.root}"\nExpect 8x400G', interval=0.05) as collectd:
        assert {collectd.next()["rdma_host/gauge-health"] for _ in range(5)} == {2 * is_sick}
    told = [(n.severity, n.plugin, n.plugin_instance) for n in collectd.notifications]
    assert told == is_sick * [("FAILURE", "rdma_host", ""), ("FAILURE", "rdma_port", "mlx5_2-1")]


def test_the_readings_and_findings_of_slow_sources_stand(host, tree, cards):
    write(cards[0].sensors, {"temp1_input": 105000})
    with Poller(host, "--root", tree.root, "--slow-interval", "1h", interval=0.05) as poller:
        poller.next()
        write(cards[0].sensors, {"temp1_input": 50000})
        cards[1].unregister()
        # The PCI bus is read again as soon as the list of devices changes.
        poller.until(lambda poll: "critical missing mlx5_1" in findings(poll))
        cards[1].bind("vfio-pci")
        poller.until(lambda poll: "critical missing mlx5_1" not in findings(poll))
    assert all("critical temperature mlx5_0" in findings(poll) for poll in poller.history)
    gauges = [poll.device("mlx5_0")["gauges"] for poll in poller.history]
    assert {(each["temperature_celsius"], each["pcie_width"]) for each in gauges} == {(105, 16)}


def test_a_sensor_that_hangs_costs_its_readings_and_leaves_the_verdict_unknown(host, tree, cards):
    (cards[0].sensors / "temp1_input").unlink()
    os.mkfifo(cards[0].sensors / "temp1_input")
    result = report(host, "--root", tree.root, "--deadline", 2)
    gauges = result.device("mlx5_0")["gauges"]
    assert (gauges["responding"], gauges["health"], gauges["pcie_width"]) == (1, 3, 16)
    assert "temperature_celsius" not in gauges and "tx_bytes" in result.port("mlx5_0")["counters"]
