"""The commands and files of docs/views.md and docs/slurm.md, as printed."""

import json
import sys

import pytest

from support.cards import Card
from support.manual import blocks, commands
from support.product import RDMASTAT, Collectd
from support.tree import write


@pytest.fixture
def shell(host, tree):
    """Runs a script in a folder of its own, in which rdmastat reads a node with eight cards."""
    for slot in range(8):
        Card(tree, f"mlx5_{slot}", slot)
    function = f'rdmastat() {{ {RDMASTAT} --root {tree.root} --deadline 30 "$@"; }}'
    return lambda script: host.run(f"set -e; cd {tree.root}; {function}\n{script}").stdout


def test_a_period(shell):
    (since,) = commands("docs/views.md", "A period: `--since`")
    assert "The record starts now" in shell(since)
    assert "0 of 8 ports used" in shell(since)


def test_a_timeline_joins_a_profile(host, tree, shell):
    (timeline,) = commands("docs/views.md", "A timeline")
    shell(timeline.splitlines()[1].replace("6000", "5"))
    write(tree.root, {"profile.json": '{"baseTimeNanoseconds": 7000, "traceEvents": [{"ts": 1}]}'})
    (merge,) = blocks("docs/views.md", "python", "Beside a training profile")
    host.run(["env", "-C", tree.root, sys.executable, "-c", merge])

    fabric = json.loads((tree.root / "run.json").read_text())
    both = json.loads((tree.root / "both.json").read_text())["traceEvents"]
    assert fabric and [event["ts"] for event in both] == [1, *(e["ts"] - 7 for e in fabric)]


def test_the_nodes_file_and_the_plugins_block(host, tree, shell):
    (file,) = blocks("docs/slurm.md", "", "One file for the node")
    (block,) = blocks("docs/slurm.md", "", "Each job's traffic in a store")
    write(tree.root, {"etc/rdmastat.conf": file})
    assert shell("rdmastat --health").startswith("RDMA OK: 8 ports active")
    with Collectd(host, f'Root "{tree.root}"', extra=block, interval=0.05) as collectd:
        assert collectd.next()["rdma_host/gauge-health"] == 0
    assert not [line for line in collectd.log if line.startswith("[error]")]
