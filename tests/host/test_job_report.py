"""--since as a job's report: its trouble, its closing line, and the scripts around it."""

import json
import os
import re

import pytest

from support.cards import POLLING, Card, rate
from support.machine import write_script
from support.product import BUILD, PATIENT, rdmastat
from support.shipped import CONTRIB
from support.tree import write

NEITHER = "This node saw no fault of its own, and was no victim."
HW_COUNTERS = ["local_ack_timeout_err", "req_transport_retries_exceeded", "np_cnp_sent"]


def count_hw(card, **totals):
    write(card.port / "hw_counters", totals)


@pytest.fixture
def cards(tree):
    write(tree.root, {"proc/sys/kernel/random/boot_id": "0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192"})
    cards = [Card(tree, f"mlx5_{slot}", slot) for slot in range(2)]
    for card in cards:
        count_hw(card, **dict.fromkeys(HW_COUNTERS, 0))
    return cards


@pytest.fixture
def since(host, tree, cards):
    """Its record has been started, with trouble in it that is no job's."""
    file = host.folder() / "since"

    def run(*args):
        return rdmastat(host, "--root", tree.root, *PATIENT, "--since", file, *args).stdout

    cards[0].count(link_downed=7, symbol_error=5000)
    count_hw(cards[0], local_ack_timeout_err=100)
    assert "This node" not in run()
    return run


def test_only_ports_that_were_used_or_have_something_to_say_are_shown(tree, cards, since):
    cards += [Card(tree, f"mlx5_{slot}", slot) for slot in range(2, 14)]
    since()
    cards[1].count(port_xmit_data=2511297070596 // 4, port_xmit_wait=123456)
    count_hw(cards[1], np_cnp_sent=77)
    cards[2].count(port_xmit_data=100, port_xmit_wait=5)
    cards[3].count(symbol_error=2044)

    heading, titles, used, damaged, *remarks, blame = filter(None, since().splitlines())

    assert "1 of 14 ports used" in heading
    row = dict(zip(re.split(r"  +", titles), used.split()))
    assert (row["PORT"], row["TX BYTES"], row["RX BYTES"]) == ("mlx5_1:1", "2.5T", "-")
    assert (row["port_xmit_wait"], row["cnp_sent"]) == ("123k", "77")
    assert damaged.startswith("mlx5_3:1 ") and remarks[-1] == "  symbol_error +2044"
    assert all(line.startswith("  ") for line in remarks)
    assert blame == NEITHER


def test_more_than_eight_used_ports_are_added_up_while_all_is_well(tree, cards, since):
    cards += [Card(tree, f"mlx5_{slot}", slot) for slot in range(2, 10)]
    since()
    for card in cards:
        card.count(port_xmit_data=10**12, port_xmit_wait=1000)

    heading, titles, row, blame = filter(None, since().splitlines())

    assert "10 of 10 ports used" in heading and blame == NEITHER
    cells = dict(zip(re.split(r"  +", titles), re.split(r"  +", row)))
    assert [cells[key] for key in ("PORT", "TX BYTES", "RX BYTES", "port_xmit_wait")] == [
        "all ports",
        "40T",
        "-",
        "10k",
    ]
    for card in cards:
        card.count(port_xmit_data=2 * 10**12)
    count_hw(cards[1], req_transport_retries_exceeded=1)
    assert len(re.findall(r"^mlx5_\d:1 ", since(), re.M)) == 10


def congested(cards):
    cards[0].count(port_xmit_wait=10**9, symbol_error=5003)
    count_hw(cards[0], np_cnp_sent=10**6)


def hurt(cards):
    count_hw(cards[0], local_ack_timeout_err=900)
    count_hw(cards[1], req_transport_retries_exceeded=2)


def hurt_by_its_own_cable(cards):
    hurt(cards)
    cards[0].count(symbol_error=5050)


def reloaded(cards):
    hurt(cards)
    cards[0].unregister()
    cards[1].unregister()
    cards[1].register("mlx5_0")
    cards[0].register("mlx5_1")


@pytest.mark.parametrize(
    "happening, verdict, evidence",
    [
        (congested, "neither", None),
        (lambda c: count_hw(c[0], local_ack_timeout_err=150), "neither", None),
        (lambda c: count_hw(c[0], local_ack_timeout_err=300), "victim", "mlx5_0:1 timeouts +200"),
        (hurt, "victim", "mlx5_1:1 retries_exceeded +2"),
        (hurt_by_its_own_cable, "own_fault", "mlx5_0:1 50 symbol errors"),
        (lambda cards: cards[1].count(link_downed=1), "own_fault", "mlx5_1:1 flapped once"),
        (lambda cards: cards[1].set(POLLING), "own_fault", "mlx5_1:1 down (Polling)"),
        (lambda cards: cards[1].set(rate(200)), "own_fault", "mlx5_1:1 200G, was 400G"),
        (lambda cards: cards[1].unplug(), "own_fault", "mlx5_1 missing"),
        (lambda c: c[0].count(link_downed=2), "own_fault", "mlx5_0:1 flapped 2 times"),
        (lambda c: c[0].count(link_downed=0), "unknown", "mlx5_0:1 link_downs has been reset"),
        (lambda c: c[0].count(symbol_error=9), "unknown", "mlx5_0:1 symbol_error has been reset"),
        (reloaded, "unknown", "mlx5_1:1 is new, or has been reset"),
    ],
)
@pytest.mark.parametrize("format", ["table", "json"])
def test_the_closing_line(cards, since, happening, verdict, evidence, format):
    happening(cards)

    output = since("-f", format)

    if format == "json":
        blame = json.loads(output)["blame"]
        assert (blame["verdict"], blame.get("evidence")) == (verdict, evidence)
        return
    lines = {
        "neither": NEITHER,
        "victim": f"This node was a victim: {evidence}.",
        "own_fault": f"This node saw a fault of its own: {evidence}.",
        "unknown": f"This node cannot tell: {evidence}.",
    }
    assert output.rstrip().splitlines()[-1] == lines[verdict]


FLAP, ERRORS = {"link_downed": 1}, {"symbol_error": 5000}


@pytest.mark.parametrize(
    "rails, storage, faulty, fault, verdict",
    [
        ([10**7] * 4, 5 * 10**10, 3, FLAP, "own_fault"),  # it died early
        ([0] * 4, 5 * 10**10, 3, ERRORS, "own_fault"),
        ([10**12] * 3 + [0], 0, 3, FLAP, "own_fault"),  # the fault kept it off that rail
        ([10**12] * 3 + [0], 0, 3, ERRORS, "own_fault"),
        ([10**12, 0, 0, 0], 0, 3, FLAP, "neither"),
        ([10**12] * 4, 10**5, 4, FLAP, "neither"),
        ([10**12] * 4, 10**10, 4, FLAP, "own_fault"),
    ],
)
def test_a_fault_counts_on_a_port_that_the_job_needed(
    tree, cards, since, rails, storage, faulty, fault, verdict
):
    cards += [Card(tree, f"mlx5_{slot}", slot) for slot in (2, 3)]
    cards.append(Card(tree, "mlx5_4", 4, board="MT_0000000834"))
    since()
    for card, sent in zip(cards, [*rails, storage]):
        card.count(port_xmit_data=sent // 4)
    cards[faulty].count(**fault)

    assert json.loads(since("-f", "json"))["blame"]["verdict"] == verdict


def test_a_link_counter_that_is_at_its_ceiling_throughout_clears_nothing(host, tree, cards):
    cards[1].count(symbol_error=65535)
    args = "--root", tree.root, *PATIENT, "--since", host.folder() / "since"
    rdmastat(host, *args)

    last_line = rdmastat(host, *args).stdout.rstrip().splitlines()[-1]

    assert last_line == "This node cannot tell: mlx5_1:1 symbol_error is at its ceiling."


def test_without_health_nothing_is_cleared(since):
    assert since("--exclude-metric", "health").rstrip().endswith("tell: health is not selected.")


class Scripts:
    """The shipped prolog and epilog, with their settings in a file of the test's."""

    def __init__(self, host, tree):
        self.host, self.folder = host, host.folder()
        self.reports = self.folder / "reports"
        write_script(self.folder / "logger", f'echo "$* $(cat)" >> {self.folder}/log')
        settings = f"""
            PATH={self.folder}:{BUILD}:$PATH OPTIONS='--root {tree.root} --deadline 30'
            RECORDS={self.folder}/records REPORTS={self.reports}
        """
        write(self.folder, {"settings": settings})

    def run(self, hook, job):
        text = (CONTRIB / f"slurm/rdma-{hook}").read_text()
        text = text.replace("/etc/default/rdma-jobs", f"{self.folder}/settings")
        self.host.run(
            text, env={"SLURM_JOB_ID": job, "SLURMD_NODENAME": "n1", "SLURM_JOB_USER": "alice"}
        )

    def closing_lines(self, job):
        return re.findall("^This node.*", (self.reports / f"{job}.n1.rdma").read_text(), re.M)


@pytest.fixture
def scripts(host, tree, cards):
    return Scripts(host, tree)


def test_overlapping_and_requeued_jobs_each_get_their_own_period(cards, scripts):
    scripts.run("prolog", "1")
    count_hw(cards[0], req_transport_retries_exceeded=3)
    scripts.run("prolog", "2")
    for job in "2", "1":
        scripts.run("epilog", job)
    for hook in "prolog", "epilog":
        scripts.run(hook, "1")

    victim = "This node was a victim: mlx5_0:1 retries_exceeded +3."
    assert (scripts.closing_lines(1), scripts.closing_lines(2)) == ([victim, NEITHER], [NEITHER])
    assert (scripts.folder / "log").read_text().splitlines()[1] == f"-t rdma-job-1 {victim}"


def test_the_scripts_never_fail_a_job_and_clear_away_only_their_old_reports(cards, scripts):
    scripts.run("epilog", "1")
    assert not scripts.reports.exists()
    write(scripts.reports, dict.fromkeys(["0.n1.rdma", "0.n1.json", "0.n2.rdma", "notes"], ""))
    for old in scripts.reports.iterdir():
        os.utime(old, (0, 0))

    scripts.run("prolog", "2")
    for card in cards:
        card.unplug()
    scripts.run("epilog", "2")
    for hook in "prolog", "epilog":
        scripts.run(hook, "3")

    assert scripts.closing_lines(2) == ["This node saw a fault of its own: mlx5_0 missing."]
    assert scripts.closing_lines(3)[0].startswith("This node cannot tell: no RDMA device found")
    assert {"0.n1.rdma", "0.n1.json", "0.n2.rdma", "notes"} & set(os.listdir(scripts.reports)) == {
        "0.n2.rdma",
        "notes",
    }


def test_a_healthy_job_gets_a_dozen_lines_and_the_same_period_as_json(tree, cards, scripts):
    cards += [Card(tree, f"mlx5_{slot}", slot) for slot in range(2, 14)]
    scripts.run("prolog", "4711")
    for card in cards[:8]:
        card.count(port_xmit_data=10**12, port_xmit_wait=10**8)
    scripts.run("epilog", "4711")

    lines = (scripts.reports / "4711.n1.rdma").read_text().splitlines()
    assert (len(lines), lines[0], lines[-1]) == (12, "Job 4711 of alice", NEITHER)
    report = json.loads((scripts.reports / "4711.n1.json").read_text())
    assert (report["host"], report["blame"]) == ("n1", {"verdict": "neither"})
    assert report["ports"][0]["rises"]["tx_bytes"] == 4 * 10**12
    assert os.listdir(scripts.folder / "records") == []


def test_a_mistake_in_the_settings_drains_no_node(cards, scripts):
    write(scripts.folder, {"settings": 'OPTIONS="unclosed'})
    for hook in "prolog", "epilog":
        scripts.run(hook, "1")
    assert not scripts.reports.exists()


def test_a_fault_from_before_is_told_apart(cards, since):
    cards[0].set(rate(200))
    since()
    cards[1].set(POLLING)

    text = since()

    assert re.search(r"! critical \(from before\): mlx5_0:1 runs at 200G", text)
    assert "! critical: mlx5_1:1 is down" in text
    report = json.loads(since("-f", "json"))
    assert all(finding["older"] and finding["harms_job"] for finding in report["findings"])
    began = {finding["device"]: finding["began"] for finding in report["findings"]}
    assert began["mlx5_0"] < report["since"] and began["mlx5_0"] < began["mlx5_1"] < report["time"]
    assert {finding["pci"] for finding in report["findings"]} == {card.address for card in cards}
