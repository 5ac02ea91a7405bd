"""Labels and findings in the stores that have tags, and --check as JSON."""

import json

import pytest

from support.cards import POLLING, Card
from support.formats import parse_influx, parse_prometheus
from support.product import PATIENT, rdmastat, report


@pytest.fixture
def cards(tree):
    """A real board_id ends as a hashed name does."""
    boards = ['MT "1", a=b', *["MT_0000000838"] * 3]
    return [Card(tree, f"mlx5_{slot}", slot, board=board) for slot, board in enumerate(boards)]


@pytest.fixture(params=["prometheus", "influx"])
def facts(request, host, tree):
    """The series of one name, each as its tags and its value."""

    def named(name, *options):
        everything = "--root", tree.root, *PATIENT, "-f", request.param, *options
        text = rdmastat(host, *everything).stdout
        parsed = parse_influx(text) if request.param == "influx" else parse_prometheus(text)
        assert not [series for series, _ in parsed if "health_" in series]
        return [
            ({tag: text for tag, text in tags if tag != "host"}, value)
            for (series, tags), value in parsed.items()
            if series.removesuffix(".value") == name
        ]

    return named


@pytest.mark.parametrize("kind", ["port", "device"])
@pytest.mark.parametrize("preset", ["all", "lean"])
def test_each_label_of_json_is_a_tag(host, tree, cards, facts, kind, preset):
    expected = [
        ({name: str(text) for name, text in entity.items() if isinstance(text, str | int)}, 1)
        for entity in report(host, "--root", tree.root, "--preset", preset)[f"{kind}s"]
    ]
    assert facts(f"rdma_{kind}_info", "--preset", preset) == expected
    assert kind == "port" or expected[0][0]["board_id"] == 'MT "1", a=b'


def test_a_finding_is_a_series_while_it_stands(cards, facts):
    assert facts("rdma_finding") == []
    cards[1].set(POLLING)
    down = {"rule": "down", "device": "mlx5_1", "port": "1"}
    assert facts("rdma_finding") == [(down, 1)]
    critical = facts("rdma_finding", "--expect", 5)
    assert (down, 2) in critical and ({"rule": "missing"}, 2) in critical


def test_check_as_json_says_what_its_text_does(host, tree, cards):
    options = "--root", tree.root, *PATIENT, "--check", "-d", "mlx5_0", "-d", "absent"
    text = " ".join(rdmastat(host, *options).stdout.split())
    checks = json.loads(rdmastat(host, *options, "-f", "json").stdout)["checks"]

    assert {"kind": "subject", "text": "mlx5_0:1"} in checks
    formulas = {n["reading"]: (n["formula"], n["origin"]) for n in checks if "formula" in n}
    assert formulas["tx_bytes"] == ("port_xmit_data x 4", "counters")
    assert checks[-1]["kind"] == "fault" and '"absent"' in checks[-1]["text"]
    lines = [note for note in checks if note["kind"] in ("ok", "gap", "fault")]
    assert {note["kind"] for note in lines} == {"ok", "gap", "fault"}
    assert [note for note in lines if " ".join(note["text"].split()) not in text] == []
