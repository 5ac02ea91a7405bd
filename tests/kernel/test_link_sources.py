"""What an Ethernet netdev tells of its link: lost blocks, true link downs, their reason, PFC."""

import pytest

from support.product import Poller, report
from support.standin import BAD_SIGNAL, NO_CABLE, Bnxt, InfiniBand, Roce


def port_of(guest, device="a0"):
    return report(guest, "-d", device, "-g", "none").port(device)


def test_what_fec_could_not_repair_comes_from_each_driver_s_best_source(guest, standins):
    symbols = {"rx_pcs_symbol_err_phy": 5, "rx_symbol_err_phy": 3}
    blocks = {"rx_fec_uncorrectable_blocks": 7, "rx_pcs_symbol_err": 90}
    standins.add(
        Roce("new", "p0", "0000:01:00.0", ethtool=symbols),
        Roce("old", "p1", "0000:02:00.0", ethtool=symbols),
        Roce("ice", "p2", "0000:03:00.0", few_hooks=True),
        Bnxt("bnxt", "p3", ethtool=blocks),
        InfiniBand("ib", "0000:04:00.0"),
    )
    standins.do("old:1 forget rx_pcs_symbol_err_phy", "ice:1 fec uncorrectable_blocks 11")
    standins.do(*(f"ice:1 forget {name}" for name in symbols))

    result = report(guest, "-g", "none")

    expected = {"new": 5, "old": 3, "ice": 11, "bnxt": 7, "ib": None}
    assert {n: result.port(n)["counters"].get("fec_uncorrected") for n in expected} == expected


def test_the_pcie_stalls_of_a_bonded_card_count_once(guest, standins):
    standins.add_bond("b0")
    for member in "b0", "p1":
        standins.do(f"{member}:1 ethtool outbound_pci_stalled_rd_events 4")
        standins.do(f"{member}:1 ethtool outbound_pci_stalled_wr_events 1")

    assert report(guest, "-d", "b0").device("b0")["counters"]["pcie_stalled_seconds"] == 5


def test_pfc_priorities_are_a_mask_where_the_driver_tells(guest, standins):
    standins.add(Roce("a0", "p0", ethtool={"rx_prio5_pause": 0}), Bnxt("b0", "p1"))
    assert port_of(guest)["gauges"]["pfc_priorities"] == 1 << 3 | 1 << 5
    standins.do("a0:1 forget rx_prio3_pause", "a0:1 forget rx_prio5_pause")
    assert port_of(guest)["gauges"]["pfc_priorities"] == 0
    standins.do("b0:1 pfc 24")
    assert report(guest, user="nobody").port("b0")["gauges"]["pfc_priorities"] == 24
    assert "pfc_priorities" not in port_of(guest, "rxe0")["gauges"]


def test_a_link_that_is_down_says_why(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do(f"a0:1 down_reason {BAD_SIGNAL}")
    with Poller(guest, "-d", "a0", "--slow-interval", "1h") as poller:
        assert "down_reason" not in poller.next().port("a0")
        standins.ip("link set p0 carrier off")
        poller.until(lambda poll: poll.port("a0")["down_reason"] == "bad signal")
        standins.do(f"a0:1 down_reason {NO_CABLE}")
        poller.until(lambda poll: poll.port("a0")["down_reason"] == "no cable")
        standins.ip("link set p0 carrier on")
        back = poller.until(lambda poll: poll.port("a0")["state"] == "ACTIVE")
    assert "down_reason" not in back.port("a0")


def test_so_does_a_bond_s_member(guest, standins):
    standins.add_bond("b0")
    standins.do(f"p1:1 down_reason {NO_CABLE}")
    standins.set_member("p1", up=False)

    assert port_of(guest, "b0")["down_reason"] == "no cable"


def test_a_carrier_that_falls_alone_is_no_link_down_on_bnxt(guest, standins):
    card = Bnxt("a0", "p0")
    standins.add(card)
    standins.ip("link set p0 carrier off", "link set p0 carrier on")
    standins.flap(card)

    assert port_of(guest)["counters"]["link_downs"] == 1


@pytest.mark.kernel("6.12")
@pytest.mark.parametrize(
    "name, failure, cure",
    [
        ("link_down_count", "a0 fail link_state", "a0 fail none"),  # no row has this name
        ("link_down_events_phy", "a0:1 ethtool {} 0", "a0:1 ethtool {} 6"),
    ],
    ids=["by netlink", "listed"],
)
def test_a_count_of_link_downs_that_fails_and_reads_0_is_no_rise(
    guest, standins, name, failure, cure
):
    standins.add(Roce("a0", "p0", ethtool={"link_down_events_phy": 6}))
    if name != "link_down_events_phy":
        standins.do(f"a0:1 rename link_down_events_phy {name}")
    with Poller(guest, "-d", "a0") as poller:
        poller.next()
        for command in failure, cure:
            standins.do(command.format(name))
            poller.fresh()
    assert {poll.port("a0")["counters"]["link_downs"] for poll in poller.history} == {6}


def test_a_count_that_only_a_small_request_gives_is_absent_while_that_fails(guest, standins):
    standins.add(Roce("a0", "p0"))
    standins.do("a0:1 forget rx_pcs_symbol_err_phy", "a0:1 forget rx_symbol_err_phy")
    standins.do("a0:1 fec uncorrectable_blocks 11")
    with Poller(guest, "-d", "a0") as poller:
        assert poller.next().port("a0")["counters"]["fec_uncorrected"] == 11
        standins.do("a0 fail fec")
        assert "fec_uncorrected" not in poller.fresh().port("a0")["counters"]
        standins.do("a0 fail none")
        assert poller.fresh().port("a0")["counters"]["fec_uncorrected"] == 11
