"""rdmacompare: settings, and which nodes and ports it takes for alike."""

import pytest

from support.comparison import Node, answer, cluster, is_clean, rdmacompare, suspects


def test_like_nodes_fold_into_one_line():
    result = rdmacompare(reversed(cluster(64)))
    assert result.stdout == "nothing points at the network\nalike      gpu[01-64]\n"
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "setting, place, usual, value",
    [
        ("firmware", lambda node: node.devices[3], "28.39.1002", "28.36.1010"),
        ("kernel", lambda node: node.system, "6.1.0-40", "6.1.0-9"),
        ("board_id", lambda node: node.devices[3], "MT_0000000838", "MT_0000000970"),
        ("mtu", lambda node: node.ports[3]["gauges"], 4096, 1500),
        ("pkeys", lambda node: node.ports[3], "0xffff", "0x7fff"),
        ("pfc_priorities", lambda node: node.ports[3]["gauges"], 8, 0),
        ("gid_index", lambda node: node.ports[3]["gauges"], 3, 5),
        ("sm_lid", lambda node: node.ports[3], 1, 2),
        ("pcie_bandwidth_bps", lambda node: node.devices[3]["gauges"], 504 * 10**9, 63 * 10**9),
    ],
)
def test_each_setting_is_a_difference_and_an_absent_one_is_none(setting, place, usual, value):
    nodes = cluster(8)
    place(nodes[4])[setting] = value
    del place(nodes[6])[setting]
    said = answer(nodes)
    assert said["differences"] == [
        {"setting": setting, "usual": usual, "value": value, "hosts": ["gpu05"]}
    ]
    assert (said["answer"], said["suspects"]) == ("none", [])


def test_a_difference_names_its_devices_unless_all_have_it():
    nodes = cluster(12)
    for node in nodes[4], nodes[5]:
        for device in node.devices:
            device["firmware"] = "28.36.1010"
    nodes[8].ports[2]["gauges"]["mtu"] = nodes[8].ports[3]["gauges"]["mtu"] = 1500
    assert rdmacompare(nodes).stdout.splitlines() == [
        "nothing points at the network, but the nodes differ",
        "different  gpu[05-06]  firmware 28.36.1010; 10 others have 28.39.1002",
        "different  gpu09       mtu 1500 on mlx5_[2-3]; 11 others have 4096",
        "alike      gpu[01-04,07-08,10-12]",
    ]


def test_rails_may_differ_from_each_other():
    nodes = cluster(4)
    for node in nodes:
        for rail, port in enumerate(node.ports):
            port["sm_lid"] = rail
    assert is_clean(answer(nodes))


def test_of_two_nodes_that_differ_neither_is_blamed():
    one, other = cluster(2)
    other.devices[0]["firmware"] = "28.36.1010"
    other.ports[1]["gauges"]["link_speed_bps"] = 200 * 10**9
    other.count(2, symbol_error=5000)
    other.remove_card(7)
    said = answer([one, other])
    assert (said["answer"], said["suspects"]) == ("none", [])
    assert {(d["setting"], d["usual"], d["value"], *d["hosts"]) for d in said["differences"]} == {
        ("firmware", None, "28.39.1002", "gpu01"),
        ("firmware", None, "28.36.1010", "gpu02"),
        ("link_speed_bps", None, 400 * 10**9, "gpu01"),
        ("link_speed_bps", None, 200 * 10**9, "gpu02"),
        ("ports_active", None, 8, "gpu01"),
        ("ports_active", None, 7, "gpu02"),
        ("symbol_error", None, 0, "gpu01"),
        ("symbol_error", None, 5000, "gpu02"),
    }
    assert said["remarks"] == []
    assert (
        "firmware 28.36.1010 on mlx5_0; no value has a majority" in rdmacompare([one, other]).stdout
    )


@pytest.mark.parametrize(
    "count, kind",
    [
        (6, dict(rails=2, board="MT_0000000223", gbps=200, firmware="20.31.1014")),
        (6, dict(rails=8, board="MT_0000000223", gbps=200, firmware="20.31.1014")),
        (2, dict(rails=4, gbps=200, firmware="28.36.1010")),
        (1, dict(rails=1, board="MT_0000000223", gbps=100, stem="ibp", firmware="20.31.1014")),
    ],
)
def test_two_kinds_of_node_have_no_differences(count, kind):
    others = cluster(count, "cpu", **kind)
    for node in others:
        node.system["kernel"] = "5.14.0"
    assert is_clean(answer(cluster(12) + others))

    label, hosts = ("alone", "cpu01") if count == 1 else ("alike", f"cpu[01-0{count}]")
    assert [
        line.split()[:3] for line in rdmacompare(cluster(12) + others).stdout.splitlines()[1:]
    ] == [
        ["alike", "gpu[01-12]", "8"],
        [label, hosts, str(kind["rails"])],
    ]


def test_each_kind_has_its_own_odd_node():
    gpus, cpus = cluster(8), cluster(4, "cpu", rails=1, board="MT_0000000223", firmware="20.31.1")
    gpus[1].devices[0]["firmware"], cpus[2].devices[0]["firmware"] = "28.1.1", "20.1.1"
    assert {(d["usual"], *d["hosts"]) for d in answer(gpus + cpus)["differences"]} == {
        ("28.39.1002", "gpu02"),
        ("20.31.1", "cpu03"),
    }


def test_other_names_and_addresses_are_the_same_hardware():
    nodes = cluster(5) + [Node("gpu06", stem="ibp")]
    for number, node in enumerate(nodes):
        for device in node.devices:
            device["pci"] = f"{number:04x}{device['pci'][4:]}"
    assert is_clean(answer(nodes))

    nodes[5].ports[2]["gauges"]["link_speed_bps"] = 200 * 10**9
    assert suspects(answer(nodes)) == [("gpu06", "ibp2", "slower_port")]


@pytest.mark.parametrize("with_storage", [1, 3, 8, 15])
@pytest.mark.parametrize("has_pci", [True, False])
def test_a_storage_card_on_some_nodes_is_no_difference(with_storage, has_pci):
    nodes = cluster(16)
    for node in nodes[:with_storage]:
        node.add_card("", 0x28, board="MT_0000000359", gbps=100, firmware="22.1.1", moved=0)
        # It is found before most of the rails, which therefore have other names.
        for number, rail in enumerate([0, 1, 8, 2, 3, 4, 5, 6, 7]):
            node.ports[rail]["device"] = node.devices[rail]["device"] = f"mlx5_{number}"
    for device in (device for node in nodes for device in node.devices if not has_pci):
        del device["pci"]
    assert is_clean(answer(nodes))

    nodes[0].devices[5]["firmware"] = "28.36.1010"
    assert [d["hosts"] for d in answer(nodes)["differences"]] == [["gpu01"]]


@pytest.mark.parametrize("with_more", [1, 4, 7])
def test_nor_is_a_further_card_of_the_rails_own_model(with_more):
    nodes = cluster(16)
    for node in nodes[:with_more]:
        node.add_card("mlx5_8", 0xA0)
    assert is_clean(answer(nodes))


@pytest.mark.parametrize("count, lacking", [(16, 2), (16, 7), (100, 8)])
def test_many_nodes_that_lack_one_rail_differ_and_are_not_blamed(count, lacking):
    nodes = cluster(count)
    for node in nodes[:lacking]:
        node.remove_card(2)
    said = answer(nodes)
    assert said["suspects"] == []
    assert [
        (d["setting"], d["usual"], d["value"], len(d["hosts"])) for d in said["differences"]
    ] == [("ports_active", 8, 7, lacking)]

    nodes[0].ports[0]["state"] = "DOWN"
    assert [host for host, _, _ in suspects(answer(nodes))] == ["gpu01"]


@pytest.mark.parametrize(
    "count, card",
    [
        (1, dict(board="NVD0000000072")),
        (4, dict(board="NVD0000000072")),
        (2, dict(layer="Ethernet")),
    ],
)
def test_a_few_nodes_with_other_cards_at_the_same_addresses_are_another_kind(count, card):
    assert is_clean(answer(cluster(64) + cluster(count, "new", **card)))


def test_but_a_single_node_whose_cards_are_all_in_ethernet_mode_is_a_suspect():
    said = answer(cluster(8) + cluster(1, "odd", layer="Ethernet"))
    assert [(host, reason) for host, _, reason in suspects(said)] == [("odd01", "fewer_ports")]


def test_a_storage_port_that_is_down_differs_only_where_most_are_up():
    nodes = cluster(8)
    for node in nodes:
        node.add_card("mlx5_8", 0xA0, board="MT_0000000359", gbps=100)
    nodes[2].ports[8]["state"] = "DOWN"
    assert answer(nodes)["differences"] == [
        {"setting": "state", "usual": "ACTIVE", "value": "DOWN", "hosts": ["gpu03"]}
    ]
    for node in nodes[:6]:
        node.ports[8]["state"] = "DOWN"
    assert is_clean(answer(nodes))


def test_pods_virtual_functions_are_not_compared_but_a_guests_are():
    nodes = cluster(4)
    for pods, node in enumerate(nodes):
        for pod in range(3 * pods):
            node.add_card(f"mlx5_{8 + pod}", 0xA0 + pod, moved=0)
            node.ports[-1]["role"] = "vf"
    assert is_clean(answer(nodes))

    guests = cluster(4)
    for port in (port for node in guests for port in node.ports):
        port["role"] = "vf"
    guests[1].remove_card(0)
    assert suspects(answer(guests)) == [("gpu02", None, "fewer_ports")]


@pytest.mark.parametrize("lost", range(1, 9))
def test_a_node_that_lost_cards_has_fewer_ports(lost):
    nodes = cluster(8)
    for _ in range(lost):
        nodes[2].remove_card(0)
    said = answer(nodes)
    assert suspects(said) == [("gpu03", None, "fewer_ports")] and said["differences"] == []
    assert said["text"].startswith(f"gpu03 is the likely cause: has {8 - lost} active port")
    assert said["text"].endswith(", without 0000:10:00.0; 7 others have 8")


def test_two_nodes_that_lost_different_cards_are_no_kind_of_their_own():
    nodes = cluster(8)
    nodes[1].remove_card(2)
    nodes[5].remove_card(6)
    assert [host for host, _, _ in suspects(answer(nodes))] == ["gpu02", "gpu06"]


def test_a_node_that_lost_its_only_rail_still_has_its_front_end_port():
    nodes = cluster(6, rails=1)
    for node in nodes:
        node.add_card("mlx5_1", 0x80, board="MT_0000000080", gbps=25, layer="Ethernet", moved=0)
    nodes[3].remove_card(0)
    assert suspects(answer(nodes)) == [("gpu04", None, "fewer_ports")]


def test_a_port_that_is_down_or_ethernet_is_one_less_but_spare_ports_are_not():
    nodes = cluster(8)
    for number, node in enumerate(nodes):
        node.ports[number % 2] |= {"state": "DOWN", "sm_lid": 0}
    assert is_clean(answer(nodes))

    nodes[0].ports[5] |= {"state": "DOWN", "sm_lid": 0}
    nodes[2].ports[6]["link_layer"] = "Ethernet"
    said = answer(nodes)
    assert [(host, reason) for host, _, reason in suspects(said)] == [
        ("gpu01", "fewer_ports"),
        ("gpu03", "fewer_ports"),
    ]
    assert said["differences"] == []


def test_a_node_whose_ports_are_all_slower_is_a_suspect_and_a_faster_one_is_different():
    nodes = cluster(8, gbps=200)
    nodes[1], nodes[4] = Node("gpu02", gbps=100), Node("gpu05", gbps=400)
    said = answer(nodes)
    assert {(host, reason) for host, _, reason in suspects(said)} == {("gpu02", "slower_port")}
    assert said["text"] == "gpu02 is the likely cause: mlx5_0:1 runs at 100G; 6 others at 200G"
    assert [(d["setting"], d["hosts"]) for d in said["differences"]] == [
        ("link_speed_bps", ["gpu05"])
    ]
