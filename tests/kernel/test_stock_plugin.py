"""Beside collectd's own infiniband plugin, values agree as docs/deployment.md says."""

import re

import pytest

from support.manual import section
from support.product import Collectd
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.1")

SECTION = section("docs/deployment.md", "From collectd's infiniband plugin")


def counterparts(stock_name):
    """Our names for a stock value, as the manual gives them."""
    if stock_name.startswith("ib_errors-") and "`ib_errors-NAME`" in SECTION:
        return [stock_name.removeprefix("ib_errors-").replace("symbol_errors", "symbol_error")]
    row = re.search(rf"^\| `{stock_name}` \|(.*)", SECTION, re.M)
    assert row or f"`{stock_name}`" in SECTION, f"the manual does not name {stock_name}"
    return re.findall(r"`(\w+)`", row[1]) if row else []


def test_each_stock_value_is_where_the_page_says(guest, standins):
    standins.add(Adapter("mlx5_0", pma={}))
    names = guest.run("ls /sys/class/infiniband/mlx5_0/ports/1/counters").stdout.split()
    # The 4-bit counters get small values, and few counters get the same.
    narrow = {"local_link_integrity_errors": 2, "excessive_buffer_overrun_errors": 3}
    values = {name: 20 + i for i, name in enumerate(names)} | narrow
    standins.do(*(f"mlx5_0:1 pma {name} {value}" for name, value in values.items()))

    collectd = Collectd(guest, 'Device "mlx5_0"', extra="LoadPlugin infiniband", interval=0.5)
    stock, ours = {}, {}
    pattern = r"PUTVAL \S+?/(infiniband|rdma|rdma_port)-mlx5_0[-:]1/(\S+) \S+ [\d.]+:(\S+)"
    seen = []
    while min(seen.count("ib_state"), seen.count("gauge-state")) < 2:
        plugin, name, numbers = collectd.process.stderr.until(pattern).groups()
        (stock if plugin == "infiniband" else ours)[name] = [float(n) for n in numbers.split(":")]
        seen.append(name)

    ours = {name.partition("-")[2]: value for name, (value,) in ours.items()}
    assert set(re.findall(r"`(ib_[a-z_-]+)`", SECTION)) <= stock.keys()
    for name, values in stock.items():
        if names := counterparts(name):
            scale = 1e9 if name == "ib_rate" else 1
            # The stock plugin gives a direction that has no counter as 0.
            assert [value * scale for value in values if value] == [ours[n] for n in names], name
