"""With the shipped configurations, each fault reaches the aggregator once, and clears once."""

import pytest

from support.alerts import Aggregator
from support.cards import ACTIVE, INIT, POLLING, Card, rate


@pytest.fixture
def cards(tree):
    """Twelve adapters: the first ports of six cards are cabled, and their second ports are not."""
    cabled = [Card(tree, f"mlx5_{2 * slot}", slot + 1) for slot in range(6)]
    for slot, card in enumerate(cabled):
        Card(tree, f"mlx5_{2 * slot + 1}", slot + 1, function=1).set(POLLING, rate(10))
        card.count(symbol_error=3, link_downed=1, port_xmit_wait=2**32 - 1)
    return cabled


def test_a_healthy_node_is_silent_and_each_fault_comes_and_goes_once(host, tree, cards):
    aggregator = Aggregator(host)
    aggregator.add_node(host, f'Root "{tree.root}"', interval=0.1)
    aggregator.expect(polls=10)

    cards[0].set(POLLING)
    cards[0].count(link_downed=2)
    aggregator.expect("FAILURE mlx5_0-1 state")
    cards[0].set(INIT)
    aggregator.expect()
    cards[0].set(ACTIVE)
    aggregator.expect("OKAY mlx5_0-1 state")

    cards[1].set(rate(200))
    aggregator.expect("FAILURE mlx5_2-1 link_speed_bps")
    cards[1].set(rate(400))
    aggregator.expect("OKAY mlx5_2-1 link_speed_bps")

    cards[2].unregister()
    aggregator.expect("FAILURE mlx5_4 health_missing")
    cards[2].register()
    aggregator.expect("OKAY mlx5_4 health_missing", "WARNING mlx5_4 health_reset")

    # These two stand for ten minutes, whose end the unit tests show.
    cards[3].count(link_downed=2)
    aggregator.expect("WARNING mlx5_6-1 health_flapping")
    cards[4].count(symbol_error=9000, port_rcv_errors=9000)
    aggregator.expect("FAILURE mlx5_8-1 health_link_errors")
    cards[4].count(symbol_error=18000)
    aggregator.expect()


def test_a_node_that_falls_silent_is_told_once(host, tree):
    """Its one value a poll would take some 50 polls to fill a packet, and must not wait for it."""
    aggregator = Aggregator(host, timeout=30)
    node = aggregator.add_node(host, f'Root "{tree.root}"\nPreset all\nMetric health', interval=0.1)
    aggregator.expect(polls=60)

    node.stop()

    aggregator.expect("FAILURE host health", polls=0)
