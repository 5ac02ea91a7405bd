"""rdmacompare on what the real poller reports of the catalogue's machines."""

import json

import pytest

from scenarios import catalogue, events
from support.comparison import answer, is_clean, suspects
from support.product import PATIENT, rdmastat


@pytest.fixture
def report_of(host):
    def run(name, event=lambda rail: None):
        machine, root = catalogue.build(name), host.folder()
        event(machine.rails[-1])
        machine.show()
        machine.sysfs.save(root)
        return json.loads(rdmastat(host, "-f", "json", "--root", root, *PATIENT).stdout)

    return run


def copies(report, name, count):
    return [json.dumps(report | {"host": f"{name}-{number}"}) for number in range(count)]


@pytest.mark.parametrize("name", ["mi300x", "hgx-b300", "infiniband"])
def test_a_few_machines_of_another_kind_are_not_odd(report_of, name):
    cluster = copies(report_of("dgx-h100"), "dgx", 64) + copies(report_of(name), name, 4)
    assert is_clean(answer(cluster))


def test_a_cluster_of_every_machine_has_no_odd_node(report_of):
    cluster = [line for name in catalogue.REAL_HOSTS for line in copies(report_of(name), name, 8)]
    assert is_clean(answer(cluster))


@pytest.mark.parametrize(
    "name, event, setting",
    [
        ("dgx-h100", lambda rail: events.firmware(rail, "28.36.1010"), "firmware"),
        ("roce-node", lambda rail: events.addresses(rail, "ipv6", "ipv4"), "gid_index"),
        ("roce-node", lambda rail: events.mtu(rail, "1500"), "mtu"),
        ("hgx-b200", lambda rail: events.pkeys(rail, "0xffff", "0x8002"), "pkeys"),
        ("mi300x", lambda rail: events.pcie(rail, "16", "16"), "pcie_bandwidth_bps"),
    ],
)
def test_a_setting_of_one_rail_is_a_difference(report_of, name, event, setting):
    said = answer(copies(report_of(name), "good", 3) + copies(report_of(name, event), "odd", 1))
    assert [(d["setting"], d["hosts"]) for d in said["differences"]] == [(setting, ["odd-0"])]


@pytest.mark.parametrize("name", ["dgx-h100", "hgx-b300", "azure-nd", "aws-p5", "dgx-spark"])
def test_a_node_that_booted_without_a_card_is_the_suspect(report_of, name):
    odd = report_of(name, events.unplug)
    said = answer(copies(report_of(name), "good", 3) + copies(odd, "odd", 1))
    assert (suspects(said), said["differences"]) == ([("odd-0", None, "fewer_ports")], [])


@pytest.mark.parametrize(
    "event, reason",
    [
        (lambda rail: events.damage(rail, "2044"), "symbol_error"),
        (lambda rail: events.flap(rail, "23"), "link_downs"),
    ],
)
def test_totals_show_a_bad_cable_that_the_nodes_own_verdict_cannot(report_of, event, reason):
    odd = report_of("dgx-h100", event)
    said = answer(copies(report_of("dgx-h100"), "good", 7) + copies(odd, "odd", 1))
    assert (odd["findings"], suspects(said)) == ([], [("odd-0", "mlx5_11", reason)])
