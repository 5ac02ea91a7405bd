"""--debug says why each thing was or was not read, and changes nothing else."""

import json
import re

import pytest

from support.product import PATIENT, Collectd, rdmastat


@pytest.fixture
def options(tree):
    tree.add_port("mlx5_0", counters={"port_xmit_data": 1})
    return ["--root", tree.root, *PATIENT]


def test_it_says_what_was_read_and_what_never_is(host, options):
    said = rdmastat(host, *options, "-f", "json", "-g", "none", "--debug").stderr

    assert re.search(r"debug: mlx5_0: reading its ports took \d+ us", said)
    assert "debug: never reading its PDs: nothing that is selected needs it" in said


def test_it_says_why_a_source_was_skipped(host, options):
    said = rdmastat(host, *options, "-f", "json", "--debug", "0.05", "2").stderr

    assert "mlx5_0: reading its identity was skipped: the last result is still valid" in said


def test_the_report_is_the_same_and_silent_without_it(host, options):
    plain, debugged = (rdmastat(host, *options, "-f", "json", *more) for more in ([], ["--debug"]))

    assert plain.stderr == ""
    ports = [json.loads(result.stdout)["ports"][0] | {"time": None} for result in (plain, debugged)]
    assert ports[0] == ports[1]


def test_the_plugin_logs_the_same(host, tree, options):
    with Collectd(host, f'Root "{tree.root}"\nDebug true', interval=0.05) as collectd:
        collectd.next()
        collectd.next()

    assert "rdma plugin: mlx5_0: reading its ports took" in collectd.process.stderr.text
