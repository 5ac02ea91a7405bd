"""A moment of the soak test, which tests/soak/run does at length."""

import pytest

from soak.soak import SLACK, soak


@pytest.mark.kernel("6.12")
def test_a_short_soak_ends_flat(guest):
    # Buffers are still growing to their working size.
    slack = SLACK._replace(heap_kib=512)

    assert soak(guest, polls=1, mode="plain", seed=1, slack=slack, interval=0.1).problems == []
