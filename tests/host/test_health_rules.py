"""Each rule tripped and nearly tripped on saved trees, and the false alarms of other checkers.

tests/unit/test_verdict.c has what depends on the passing of time, and bonds and pauses.
"""

from signal import SIGCONT, SIGSTOP

import pytest

from support.cards import (
    ACTIVE,
    DISABLED,
    INIT,
    IPV4,
    IPV6,
    LINK_LOCAL,
    NO_GID,
    POLLING,
    Card,
    aer,
    pcie,
    rate,
)
from support.product import PATIENT, Poller, rdmastat
from support.tree import write
from support.verdicts import Judge

FINE = set()


@pytest.fixture
def judge(host, tree):
    return Judge(host, "--root", tree.root)


def add_cards(tree, count=4, **options):
    return [Card(tree, f"mlx5_{slot}", slot, **options) for slot in range(count)]


@pytest.fixture
def cards(tree):
    return add_cards(tree)


@pytest.fixture
def card(cards):
    return cards[2]


def test_a_healthy_node_and_its_readings(tree, judge):
    card = add_cards(tree, ethernet=True)[0]
    write(card.upstream, pcie("current", 16, 16) | pcie("max", 16, 16))
    assert judge() == judge("--expect", "4x400G") == FINE

    port, device = judge.report.port("mlx5_0"), judge.report.device("mlx5_0")
    assert (port["phys_state"], port["gauges"]["gid_index"]) == ("LinkUp", 3)
    assert port["gauges"]["health"] == 0
    assert device["counters"] == {
        "pcie_correctable_errors": 7,
        "pcie_uncorrectable_errors": 1,
        "resets": 0,
    }
    del device["gauges"]["poll_seconds"]
    assert device["gauges"] == {
        "responding": 1,
        "health": 0,
        "pcie_speed_gts": 32,
        "pcie_width": 16,
        "pcie_bandwidth_bps": 16 * 16 * 10**9 * 128 // 130,
        "temperature_celsius": 61,
        "module_temperature_celsius": 48,
    }
    assert judge.report["system"]["gauges"].items() >= {"ports_active": 4, "devices": 4}.items()


def test_a_host_without_the_sources_loses_only_their_readings(tree, judge):
    for number in range(4):
        tree.add_port(f"mlx4_{number}", link_layer="Ethernet")
    assert judge() == judge() == FINE
    assert judge.report.device("mlx4_0")["gauges"].keys() == {
        "responding",
        "poll_seconds",
        "health",
        "firmware_1_2_3",
    }
    assert "gid_index" not in judge.report.port("mlx4_0")["gauges"]


def test_a_device_s_health_is_the_worst_of_its_own_and_its_ports(card, judge):
    card.set(rate(200))
    assert judge() == {"warning slow mlx5_2:1"}
    assert judge.report.device("mlx5_2")["gauges"]["health"] == 1
    write(card.sensors, {"temp1_input": 105000})
    judge()
    assert judge.report.device("mlx5_2")["gauges"]["health"] == 2
    assert judge.report.port("mlx5_2")["gauges"]["health"] == 1
    assert judge.report.device("mlx5_1")["gauges"]["health"] == 0


@pytest.mark.parametrize("leave", [Card.unregister, Card.unplug])
def test_missing_an_adapter_that_was_seen(card, judge, leave):
    assert judge() == FINE
    leave(card)
    assert judge() == judge("--expect", "4x400G") == {"critical missing mlx5_2"}
    assert judge.text.startswith(f"mlx5_2 ({card.address}) left at ")


def test_missing_clears_when_it_returns_under_any_name(cards, judge):
    judge()
    cards[2].unregister()
    cards[3].unregister()
    cards[3].register("mlx5_2")
    assert judge() == {"critical missing mlx5_2"} and cards[2].address in judge.text
    cards[2].register("ibp35s0")
    assert judge() == {"warning reset ibp35s0"}


def test_missing_a_function_without_a_device(tree, card, judge):
    card.unregister()
    Card(tree, "plain_ethernet", 9, ethernet=True).unregister()
    assert judge() == judge() == {f"warning missing {card.address}"}
    assert judge("-x", card.address) == judge("-d", "mlx5_0") == FINE
    card.register()
    assert judge() == FINE


@pytest.mark.parametrize("was_seen", [False, True])
def test_a_function_that_is_passed_through_is_not_missing(card, judge, was_seen):
    if was_seen:
        judge()
    card.unregister()
    card.bind("vfio-pci")
    assert judge() == FINE


@pytest.mark.parametrize("mark", ["device/physfn/class", "device/sfnum", "parent"])
def test_what_is_virtual_may_go_down_and_away(card, judge, mark):
    write(card.device, {mark: "1"})
    assert judge() == FINE
    card.set(POLLING)
    assert judge() == FINE
    card.unplug()
    assert judge() == FINE


def test_an_adapter_that_is_not_selected_is_not_missing_and_not_forgotten(card, judge):
    judge()
    card.unplug()
    assert judge("-x", "mlx5_2") == judge("-x", "mlx5_2:1") == judge("-d", "mlx5_0") == FINE
    assert judge() == {"critical missing mlx5_2"}


def test_a_passing_read_error_is_no_lost_device(card, judge):
    judge()
    hidden = card.device.rename(card.device.with_name("hidden"))
    result = judge.run("--expect", 4)
    assert (result.status, result.stdout.split(":")[0]) == (3, "RDMA UNKNOWN")
    hidden.rename(card.device)
    assert judge() == FINE


@pytest.mark.parametrize(
    "state, rule, words",
    [
        (POLLING, "down", ["(Polling)", "cable"]),
        (DISABLED, "down", ["(Disabled)", "switched off"]),
        (INIT, "init", ["no subnet manager"]),
    ],
)
def test_down_and_init(card, judge, state, rule, words):
    card.set(state)
    assert judge("--expect", 3) == ({"warning init mlx5_2:1"} if rule == "init" else FINE)
    assert judge() == {f"warning {rule} mlx5_2:1"}
    assert all(word in judge.text for word in words)
    assert judge("--expect", 4) == {f"critical {rule} mlx5_2:1"}
    card.set(ACTIVE)
    assert judge() == FINE
    card.set(state)
    assert judge() == judge("--expect", "4x400G") == {f"critical {rule} mlx5_2:1"}


@pytest.mark.parametrize("count, down, warned", [(2, 1, 0), (4, 2, 2), (3, 2, 2)])
def test_any_of_three_like_ports_is_evidence(tree, judge, count, down, warned):
    for card in add_cards(tree, count)[:down]:
        card.set(POLLING)
    assert judge() == {f"warning down mlx5_{slot}:1" for slot in range(warned)}


def test_a_host_without_an_active_port_is_a_warning_unless_that_is_expected(cards, judge):
    for card in cards:
        card.set(POLLING)
    assert judge() == {"warning down host"}
    assert judge("--expect", 0) == FINE


def test_init_needs_no_like_ports(tree, judge):
    Card(tree, "mlx5_0", 0).set(INIT)
    assert judge() == {"warning init mlx5_0:1"}


def test_unused_second_ports_and_spare_cards_are_no_fault(tree, cards, judge):
    spares = [Card(tree, f"second{slot}", slot, function=1) for slot in range(4)]
    spares += [Card(tree, f"spare{slot}", slot, board="MT_0000000970") for slot in (8, 9, 10)]
    for spare in spares:
        spare.set(POLLING)
    assert judge() == FINE
    for spare in spares:
        spare.count(link_downed=5, symbol_error=500)
    assert judge() == judge("--expect", "4x400G") == FINE
    assert judge("--expect", "5x400G") == {"critical missing host"}


def test_a_slow_management_adapter_is_not_held_to_the_fabric_s_speed(tree, cards, judge):
    management = Card(tree, "management", 9, board="MSF0010110035", ethernet=True)
    management.set(rate(25))
    assert judge("--expect", "4x400G") == judge("--expect", "4x400G", "--expect", "1x25G") == FINE
    assert judge("--expect", "5x400G") == {"critical missing host"}
    assert "4 ports active at 400G, expected 5" in judge.text
    assert judge("--expect", "4x400G", "--expect", 2) == {"critical missing host"}

    cards[1].set(rate(200))
    assert judge("--expect", "4x400G", "--expect", "1x25G") == {"critical slow mlx5_1:1"}


def test_a_virtual_function_does_not_stand_in_for_an_expected_adapter(tree, judge):
    write(Card(tree, "vf", 1, function=2).function, {"physfn/class": "1"})
    assert judge("--expect", 1) == FINE
    Card(tree, "pf", 1)
    assert judge("--expect", 2) == {"critical missing host"}


def test_slow(card, judge):
    card.set(rate(200))
    assert judge() == {"warning slow mlx5_2:1"}
    assert judge("--expect", "4x200G") == FINE
    assert judge("--expect", "4x201G") == {"critical slow mlx5_2:1"}
    card.set(rate(400))
    assert judge() == FINE
    card.set(rate(200))
    assert judge() == {"critical slow mlx5_2:1"}
    assert judge.text.startswith("mlx5_2:1 runs at 200G (2X NDR), was 400G. ")


def test_the_rate_that_mlx5_gives_for_an_unknown_ethernet_mode_is_not_slow(tree, judge):
    card = add_cards(tree, ethernet=True)[2]
    card.set(rate(40))
    assert judge() == FINE
    assert judge.run("--expect", "4x400G").stdout.startswith("RDMA UNKNOWN: the speed of mlx5_2:1")
    card.set(rate(100))
    assert judge() == {"warning slow mlx5_2:1"}


def test_slow_names_no_lanes_on_ethernet_where_the_driver_makes_them_up(tree, judge):
    add_cards(tree, ethernet=True)[2].set(rate(100))
    assert judge() == {"warning slow mlx5_2:1"}
    assert judge.text.startswith("mlx5_2:1 runs at 100G, like ports at 400G. ")


def test_slow_names_the_lanes_where_the_rate_has_them(card, judge):
    for text, shown in (("200 Gb/sec (4X HDR)", "200G (4X HDR)"), ("100 Gb/sec", "100G")):
        card.set({"rate": text})
        assert judge("--expect", "4x400G") == {"critical slow mlx5_2:1"}
        assert judge.text.startswith(f"mlx5_2:1 runs at {shown}, expected 400G. ")


def test_a_running_poller_keeps_no_lanes_from_an_earlier_rate(host, tree, card):
    card.set(rate(200))
    with Poller(host, "--root", tree.root, "--expect", "4x400G", interval=0.05) as poller:
        assert poller.next().port("mlx5_2")["link_mode"] == "2X NDR"
        card.set({"rate": "100 Gb/sec"})
        poll = poller.fresh()
    assert "link_mode" not in poll.port("mlx5_2")
    (finding,) = poll["findings"]
    assert finding["text"].startswith("mlx5_2:1 runs at 100G, expected 400G. ")


def test_like_ports_need_no_majority_to_show_a_slow_one(cards, judge):
    cards[0].set(rate(200))
    cards[1].set(rate(100))
    assert judge() == {"warning slow mlx5_0:1", "warning slow mlx5_1:1"}


def test_flapping(card, judge):
    card.count(link_downed=200)
    assert judge() == judge() == FINE
    for total, severity in (201, "warning"), (202, "warning"), (203, "critical"):
        card.count(link_downed=total)
        assert judge() == {f"{severity} flapping mlx5_2:1"}


def test_flaps_before_a_link_first_comes_up_do_not_count(tree, judge):
    card = Card(tree, "mlx5_0", 0)
    card.set(POLLING)
    judge()
    card.set(ACTIVE)
    card.count(link_downed=6, symbol_error=900, link_error_recovery=2)
    assert judge() == judge() == FINE


def test_the_errors_of_a_link_that_bounced_between_two_runs_do_not_count(card, judge):
    judge()
    card.count(link_downed=1, symbol_error=5000, link_error_recovery=1)
    assert judge() == {"warning flapping mlx5_2:1"}
    card.count(symbol_error=5200)
    assert judge() == {"warning flapping mlx5_2:1", "critical link_errors mlx5_2:1"}


def test_infiniband_s_error_files_say_nothing_of_an_ethernet_link(tree, judge):
    card = Card(tree, "mlx5_0", 0, ethernet=True)
    judge()
    card.count(symbol_error=65535, port_rcv_errors=5000, link_error_recovery=3)
    assert judge() == FINE


@pytest.mark.parametrize("counter", ["symbol_error", "port_rcv_errors"])
def test_link_errors(card, judge, counter):
    card.count(**{counter: 5000})
    assert judge() == FINE
    for rise, severity in (10, None), (11, "warning"), (120, "warning"), (121, "critical"):
        card.count(**{counter: 5000 + rise})
        assert judge() == ({f"{severity} link_errors mlx5_2:1"} if severity else FINE)


def test_a_link_recovery_is_a_warning_and_a_cleared_counter_is_none(card, judge):
    card.count(link_error_recovery=9)
    judge()
    card.count(link_error_recovery=0)
    assert judge() == FINE
    card.count(link_error_recovery=1)
    assert judge() == {"warning link_errors mlx5_2:1"}


def test_a_victim_is_not_blamed(card, judge):
    def set_all(total):
        names = ["local_ack_timeout_err", "req_transport_retries_exceeded", "rx_pause"]
        write(card.port / "hw_counters", dict.fromkeys(names, total))
        card.count(port_xmit_wait=total, port_xmit_discards=total // 1000)

    set_all(0)
    judge()
    set_all(10**6)
    assert judge() == FINE
    assert judge.report.port("mlx5_2")["rises"]["timeouts"] == 10**6


@pytest.mark.parametrize("hop", ["function downstream", "upstream root_port"])
@pytest.mark.parametrize(
    "speed, width, gbps, severity",
    [(8, 4, 400, "critical"), (16, 16, 400, "critical"), (32, 8, 200, "warning")],
)
def test_pcie_link(cards, card, judge, hop, speed, width, gbps, severity):
    ends = [getattr(card, name) for name in hop.split()]
    for end in ends:
        write(end, pcie("current", speed, width))
    for each in cards:
        each.set(rate(gbps))
    assert judge() == {f"{severity} pcie_link mlx5_2"}
    assert f"{speed} GT/s x{width} at {ends[0].name}, expected 32 GT/s x16" in judge.text


def test_a_degraded_link_is_a_warning_if_another_was_narrower_anyway(cards, card, judge):
    for each in cards:
        each.set(rate(200))
    for end in card.function, card.downstream:
        write(end, pcie("current", 32, 8))
    for end in card.upstream, card.root_port:
        write(end, pcie("current", 8, 16) | pcie("max", 8, 16))
    assert judge() == {"warning pcie_link mlx5_2"}
    assert "32 GT/s x8" in judge.text and "too narrow" not in judge.text


@pytest.mark.parametrize(
    "mode, severity", [("active-backup 1", "critical"), ("802.3ad 4", "warning")]
)
def test_a_degraded_link_must_carry_one_member_of_a_bond(tree, judge, mode, severity):
    card = Card(tree, "mlx5_bond_0", 0, ethernet=True)
    card.set({"gid_attrs/ndevs/0": "bond0"})
    files = {"bond0/speed": 200_000, "bond0/bonding/slaves": "p0 p1", "bond0/bonding/mode": mode}
    files |= {f"{member}/bonding_slave/mii_status": "up" for member in ("p0", "p1")}
    write(tree.root / "sys/class/net", files)
    for end in card.function, card.downstream:
        write(end, pcie("current", 8, 16))

    assert judge() == {f"{severity} pcie_link mlx5_bond_0"}
    assert judge.report.port("mlx5_bond_0")["bond_mode"] == mode.split()[0]


def test_a_rename_under_a_running_poller_loses_no_uverbs_entry(host, tree, cards, card):
    with Poller(host, "--root", tree.root, interval=0.05) as poller:
        # By then the entries are seldom read.
        for _ in range(40):
            poller.next()
        poller.process.signal(SIGSTOP)
        card.unregister()
        card.register("ibp1")
        poller.process.signal(SIGCONT)
        poller.until(lambda poll: poll.port("ibp1"))

        assert poller.fresh()["findings"] == []


def test_a_gen5_card_in_a_gen4_slot_is_no_fault(card, judge):
    write(card.function, pcie("current", 16, 16))
    write(card.downstream, pcie("current", 16, 16) | pcie("max", 16, 16))
    assert judge() == FINE


def test_links_that_are_unknown_or_made_up_are_no_fault(cards, judge):
    write(cards[0].function, {"current_link_speed": "Unknown", "current_link_width": 0})
    write(cards[1].function, dict.fromkeys([*pcie("current", 0, 0), *pcie("max", 0, 0)]))
    write(cards[2].function, pcie("current", 8, 16))
    write(cards[2].root_port, {"vendor": "0x1b36"})
    write(cards[3].function, pcie("current", 8, 16))
    write(cards[3].downstream, {"max_link_speed": None})
    assert judge() == FINE
    gauges = [judge.report.device(card.name)["gauges"] for card in cards]
    assert [some.get("pcie_speed_gts") for some in gauges] == [None, None, None, 8]


@pytest.mark.parametrize(
    "kind, total, severity",
    [
        ("correctable", 107, None),
        ("correctable", 108, "warning"),
        ("nonfatal", 1, None),
        ("nonfatal", 2, "critical"),
        ("fatal", 1, "critical"),
    ],
)
def test_pcie_errors(card, judge, kind, total, severity):
    assert judge() == FINE
    write(card.function, aer(kind, total))
    assert judge() == ({f"{severity} pcie_errors mlx5_2"} if severity else FINE)


@pytest.mark.parametrize(
    "files, severity",
    [
        ({"temp1_input": 99999}, None),
        ({"temp1_input": 100000}, "warning"),
        ({"temp1_input": 104999}, "warning"),
        ({"temp1_input": 105000}, "critical"),
        ({"temp2_input": 79999}, None),
        ({"temp2_input": 80000}, "warning"),
        ({"temp2_input": 99000}, "warning"),
        ({"temp2_input": 99000, "temp1_input": 105000}, "critical"),
        ({"temp2_crit": 0}, None),
        ({"temp2_crit": None}, None),
        ({"temp1_input": 65535000}, None),
    ],
    ids=str,
)
def test_temperature(card, judge, files, severity):
    write(card.sensors, files)
    assert judge() == ({f"{severity} temperature mlx5_2"} if severity else FINE)


def test_gid_none_where_like_ports_have_one(tree, judge):
    cards = add_cards(tree, ethernet=True)
    cards[2].set_gids(LINK_LOCAL, "0000:0000:0000:0000:0000:ffff:a9fe:0101")
    assert judge() == {"warning gid mlx5_2:1"}
    assert "gid_index" not in judge.report.port("mlx5_2")["gauges"]
    cards[1].set_gids(LINK_LOCAL)
    assert judge() == {"warning gid mlx5_1:1", "warning gid mlx5_2:1"}


def test_gid_index_moves(tree, judge):
    card = Card(tree, "mlx5_0", 0, ethernet=True)
    card.set_gids(LINK_LOCAL, NO_GID, NO_GID, IPV6)
    assert judge() == FINE and judge.report.port("mlx5_0")["gauges"]["gid_index"] == 7
    card.set_gids(LINK_LOCAL, IPV4, NO_GID, IPV6)
    assert judge() == FINE
    card.set_gids(LINK_LOCAL, IPV6, IPV4)
    assert judge() == {"warning gid mlx5_0:1"} and "index 5, was 3" in judge.text
    card.set_gids(LINK_LOCAL, IPV4)
    assert judge() == FINE


def test_uverbs(cards, judge):
    cards[2].remove_uverbs()
    assert judge() == {"warning uverbs mlx5_2"}
    cards[1].remove_uverbs()
    assert judge() == {"warning uverbs mlx5_1", "warning uverbs mlx5_2"}


def test_saturated(card, judge):
    card.count(symbol_error=65534, port_xmit_wait=2**32 - 1, port_xmit_discards=65535)
    assert judge() == FINE
    card.count(symbol_error=65535)
    assert judge() == {"warning saturated mlx5_2:1"} and "symbol_error" in judge.text


@pytest.mark.parametrize(
    "pattern, left",
    [
        ("slow", {"uverbs"}),
        ("slow@mlx5_2", {"uverbs"}),
        ("slow@mlx5_2:1", {"uverbs"}),
        ("slow@mlx5_2:2", {"slow", "uverbs"}),
        ("slow@mlx5_1", {"slow", "uverbs"}),
        ("*@mlx5_2", set()),
        ("/^uverbs@mlx/", {"slow"}),
    ],
)
def test_a_known_fault_can_be_accepted(card, judge, pattern, left):
    card.set(rate(200))
    card.remove_uverbs()
    assert {finding.split()[1] for finding in judge("--ignore-finding", pattern)} == left
    assert judge.run("--ignore-finding", pattern).stderr == ""


def test_accepting_a_rule_that_does_not_exist_says_so(cards, judge):
    assert '"slwo@a" matches no health rule' in judge.run("--ignore-finding", "slwo@a").stderr


def test_a_port_of_unknown_speed_is_no_spare_for_a_rail(tree, card, judge):
    Card(tree, "front_end", 9, board="MSF0010110035", ethernet=True).set(rate(40))
    judge("--expect", "4x400G")
    card.count(symbol_error=5000)
    assert judge("--expect", "4x400G") == {"critical link_errors mlx5_2:1"}


def test_a_shortfall_says_that_expectations_add_up(cards, judge):
    judge("--expect", "4x400G", "--expect", 4)
    assert "0 further ports active, expected 4" in judge.text


def test_a_degraded_link_stands_while_its_ends_call_it_unknown(card, judge):
    for files in pcie("current", 8, 4), {"current_link_speed": "Unknown"}:
        for end in card.upstream, card.root_port:
            write(end, files)
        assert judge() == {"critical pcie_link mlx5_2"}


def test_damage_is_held_while_a_card_is_passed_through_and_back(card, judge):
    judge()
    card.count(symbol_error=500)
    assert judge.run("--health=drain").status == 1
    card.unregister()
    card.bind("vfio-pci")
    assert judge() == {"critical link_errors mlx5_2:1"}
    card.bind("mlx5_core")
    card.register()
    assert "critical link_errors mlx5_2:1" in judge()


def test_a_look_by_hand_has_the_expect_of_the_node_s_check(host, tree, cards):
    def verdict(*options):
        result = rdmastat(host, "--root", tree.root, *PATIENT, "--health", *options, check=False)
        return result.stdout.splitlines()[0]

    (tree.root / "run").mkdir()
    check = verdict("--since", tree.root / "run/rdma-health.since", "--expect", "3x400G,2x2.5G")
    assert verdict() == check == "RDMA CRITICAL: 1 further port active at 2.5G, expected 2"
    assert verdict("--expect", 4) == "RDMA OK: 4 ports active"
