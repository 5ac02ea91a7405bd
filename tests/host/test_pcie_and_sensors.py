"""The readings of an adapter's PCIe links, their errors, and its temperatures."""

import json

import pytest

from support.cards import Card, aer, pcie
from support.product import PATIENT, rdmastat, report
from support.tree import write

UNKNOWN = 3
ERRORS = "pcie_correctable_errors", "pcie_uncorrectable_errors"


@pytest.fixture
def card(tree):
    return Card(tree, "mlx5_0", 1)


def readings(host, tree, *options):
    device = report(host, "--root", tree.root, *options).device("mlx5_0")
    return device["gauges"] | device.get("counters", {})


def spoil(file):
    """Reading a directory fails, though it is there."""
    file.unlink()
    file.mkdir()


def test_errors_are_added_up_over_both_ends_of_the_link(host, tree, card):
    write(card.downstream, aer("correctable", 50000) | aer("nonfatal", 20) | aer("fatal", 300))
    write(card.root_port, aer("correctable", 1) | aer("nonfatal", 1) | aer("fatal", 1))

    found = readings(host, tree)

    assert [found[name] for name in ERRORS] == [50007, 321]
    assert "pcie_grave_errors" not in found | readings(host, tree, "--metric", "*")


def test_a_virtual_function_does_not_repeat_the_bridge_s_errors(host, tree, card):
    write(card.downstream, aer("correctable", 50000))
    (card.function / "physfn").mkdir()

    assert readings(host, tree)["pcie_correctable_errors"] == 7


def test_a_bridge_that_joins_the_sum_brings_no_rise(host, tree, card):
    def run():
        options = "--root", tree.root, "-f", "json", "--since", tree.root / "since", *PATIENT
        return json.loads(rdmastat(host, *options).stdout)

    run()
    write(card.downstream, aer("correctable", 50000) | aer("nonfatal", 20) | aer("fatal", 1))
    assert run()["findings"] == []
    write(card.downstream, aer("correctable", 100000))
    assert [finding["rule"] for finding in run()["findings"]] == ["pcie_errors"]


@pytest.mark.parametrize(
    "end, file, lost",
    [
        ("upstream", "current_link_width", "pcie_bandwidth_bps"),
        ("downstream", "aer_dev_correctable", "pcie_correctable_errors"),
        ("function", "aer_dev_nonfatal", "pcie_uncorrectable_errors"),
        ("sensors", "temp2_input", "module_temperature_celsius"),
    ],
)
def test_a_failed_read_costs_only_its_own_reading(host, tree, card, end, file, lost):
    write(card.downstream, aer("correctable", 1) | aer("nonfatal", 0) | aer("fatal", 0))
    before = readings(host, tree)

    spoil(getattr(card, end) / file)

    assert before.keys() - readings(host, tree).keys() == {lost}
    assert readings(host, tree)["health"] == UNKNOWN


def test_the_x722_s_made_up_link_is_absent(host, tree, card):
    write(card.function, {"vendor": "0x8086", "device": "0x37d2"} | pcie("current", 2.5, 1))

    found = readings(host, tree)

    assert not {"pcie_bandwidth_bps", "pcie_speed_gts", "pcie_width"} & found.keys()
    assert found["pcie_correctable_errors"] == 7


@pytest.mark.parametrize(
    "label, chip, module", [("sensor64", 61, 68), ("Module0", 61, 68), ("sensor63", 68, None)]
)
def test_a_module_is_told_by_its_label(host, tree, card, label, chip, module):
    write(card.sensors, {"temp2_label": label, "temp2_input": 68000})

    found = readings(host, tree)

    assert (found["temperature_celsius"], found.get("module_temperature_celsius")) == (chip, module)
