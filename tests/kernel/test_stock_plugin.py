"""Beside collectd's own infiniband plugin, values agree as docs/infiniband-plugin.md says."""

import re

import pytest

from support.product import CHECKOUT, Collectd
from support.standin import Adapter

pytestmark = pytest.mark.kernel("6.1")

PAGE = (CHECKOUT / "docs/infiniband-plugin.md").read_text()
ROW = r"^\| `(ib_\S+)`(?: (rx|tx))? \| (?:`((?:derive|gauge)-\w+)`)?"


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

    rows = re.findall(ROW, PAGE, re.M)
    assert {name for name, _, _ in rows} == set(stock)
    for name, direction, our_name in rows:
        if our_name:
            scale = 1e9 if name == "ib_rate" else 1
            assert [stock[name][direction == "tx"] * scale] == ours[our_name], name
