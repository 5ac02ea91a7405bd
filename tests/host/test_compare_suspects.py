"""rdmacompare: the answer, its suspects and their order, victims and remarks."""

import pytest

from support.comparison import (
    BUSY,
    NOW,
    Node,
    answer,
    cluster,
    is_clean,
    rdmacompare,
    suspects,
    topics,
)


@pytest.fixture
def job():
    return cluster(16, period=True)


def test_the_answer_for_a_job():
    nodes = cluster(64, period=True)
    place = {"slot": "17", "port_guid": "a088:c203:0012:3456"}
    nodes[30].find(3, "flapping", summary="mlx5_3:1 flapped once", harms_job=True, **place)
    for number in 7, 12, 31, 40, 55:
        nodes[number - 1].count(3, retries_exceeded=2)
    for device in nodes[4].devices:
        device["firmware"] = "28.36.1010"

    result = rdmacompare(nodes, "--nodes", "gpu[01-64]")
    text = "mlx5_3:1 flapped once (slot 17, GUID a088:c203:0012:3456)"
    assert result.status == 1 and result.stdout.splitlines() == [
        f"gpu31 is the likely cause: {text}",
        "victims    gpu[07,12,40,55]  gave up on mlx5_3",
        "different  gpu05             firmware 28.36.1010; 63 others have 28.39.1002",
        "alike      gpu[01-04,06,08-11,13-30,32-39,41-54,56-64]",
    ]
    assert answer(nodes) == {
        "nodes": 64,
        "answer": "node",
        "text": f"gpu31 is the likely cause: {text}",
        "suspects": [
            {"host": "gpu31", "device": "mlx5_3", "port": 1, "reason": "flapping", "text": text}
        ],
        "victims": ["gpu07", "gpu12", "gpu40", "gpu55"],
        "differences": [
            {
                "setting": "firmware",
                "usual": "28.39.1002",
                "value": "28.36.1010",
                "hosts": ["gpu05"],
            }
        ],
        "unknown": [],
        "remarks": [],
    }


def test_suspects_come_in_the_stated_order(job):
    job[0].count(0, port_xmit_wait=2 * 10**9)
    job[1].count(1, ecn_marked=10**8)
    job[2].count(2, tx_pause=10**7)
    job[3].count(3, rx_errors=5000)
    job[4].move(4, 1000)
    job[5].ports[5]["gauges"]["link_speed_bps"] //= 2
    job[6].remove_card(6)
    job[7].find(7, "slow", "critical", older=True)
    job[8].find(0, "flapping", began=NOW - 10)
    job[9].find(0, "flapping", began=NOW - 20)
    job[10].find(0, "link_errors", "critical", began=NOW - 5)
    said = answer(job, "--nodes", "gpu[01-17]")
    assert [(host, reason) for host, _, reason in suspects(said)] == [
        ("gpu17", "no_report"),
        ("gpu11", "link_errors"),
        ("gpu10", "flapping"),
        ("gpu09", "flapping"),
        ("gpu08", "slow"),
        ("gpu07", "fewer_ports"),
        ("gpu06", "slower_port"),
        ("gpu05", "idle_rail"),
        ("gpu04", "rx_errors"),
        ("gpu03", "tx_pause"),
        ("gpu02", "ecn_marked"),
        ("gpu01", "port_xmit_wait"),
    ]
    assert said["text"] == "gpu17 is the likely cause: gave no report"


def test_of_ports_with_damaged_frames_the_one_with_the_most_comes_first(job):
    for node, damaged in zip(job, [300, 200, 900, 100]):
        node.count(3, rx_errors=damaged)
        node.find(3, "link_errors", text=f"{damaged} damaged", began=NOW - 1000 + damaged)
    assert [host for host, _, _ in suspects(answer(job))] == ["gpu03", "gpu01", "gpu02", "gpu04"]


@pytest.mark.parametrize(
    "errors, hours, is_suspect", [(30, 1, True), (30, 24, False), (240, 24, True)]
)
def test_errors_where_a_port_gave_up_count_unless_a_good_cable_makes_as_many(
    job, errors, hours, is_suspect
):
    evidence = f"mlx5_3:1 symbol_error +{errors}, and retries_exceeded +1"
    for node in job:
        node.report["since"] = NOW - hours * 3600
        node.count(3, retries_exceeded=1)
    job[2].count(3, symbol_error=errors)
    job[2].report["blame"] = {"verdict": "own_fault", "evidence": evidence}
    said = answer(job)
    assert suspects(said) == [("gpu03", "mlx5_3", "link_errors")] * is_suspect
    assert [one["text"] for one in said["suspects"] + said["remarks"]] == [evidence]


def test_a_port_is_a_suspect_once(job):
    job[2].ports[1]["state"] = "DOWN"
    job[2].move(1, 0)
    job[2].count(1, link_downs=9, symbol_error=9000)
    job[2].find(1, "down", "critical")
    job[2].find(1, "link_errors")
    job[2].count(5, symbol_error=9000)
    assert suspects(answer(job)) == [
        ("gpu03", "mlx5_1", "down"),
        ("gpu03", "mlx5_5", "symbol_error"),
    ]


def test_a_finding_that_harms_no_job_is_a_remark(job):
    job[2].find(1, "saturated")
    said = answer(job)
    assert (said["answer"], topics(said)) == ("none", ["saturated"])

    job[3].find(1, "of_a_later_release", "critical")
    assert suspects(answer(job)) == [("gpu04", "mlx5_1", "of_a_later_release")]


def test_a_port_that_the_job_did_not_use_is_not_its_cause(job):
    for node in job:
        node.add_card("mlx5_8", 0xA0, board="MT_0000000080", gbps=25, moved=5000)
    job[2].find(8, "flapping", summary="mlx5_8:1 flapped once")
    job[3].count(8, symbol_error=9000)
    said = answer(job)
    assert (said["suspects"], topics(said)) == ([], ["flapping", "symbol_error"])

    for node in job:
        node.move(8, BUSY // 1000)
    assert [host for host, _, _ in suspects(answer(job))] == ["gpu04"]


def test_one_fault_on_many_nodes_is_one_line(job):
    for node in job[:8]:
        node.find(3, "flapping", summary="mlx5_3:1 flapped once", harms_job=True, slot="4")
    assert rdmacompare(job).stdout.splitlines()[:2] == [
        "gpu[01-08] are the likely cause: mlx5_3:1 flapped once",
        "remark     8 nodes have the same fault: look at what they share, such as a switch or the "
        "subnet manager",
    ]


def test_retries_and_few_bytes_never_make_a_suspect(job):
    job[2].count(3, retries_exceeded=10**6, timeouts=10**9, retransmits=10**9)
    for rail in range(8):
        job[5].move(rail, BUSY // 1000)
        job[6].move(rail, 0)
        job[7].move(rail, 10**9 if rail == 0 else 0)
    said = answer(job)
    assert (said["answer"], said["suspects"], said["victims"]) == ("fabric", [], ["gpu03"])


def test_victims_without_a_suspect_name_the_rail_if_one_is_hit(job):
    for node in job:
        node.count(3, retries_exceeded=1)
    assert rdmacompare(job).stdout.splitlines() == [
        "no node is suspect, but 16 are victims on the rail of mlx5_3: look at the switches, or "
        "for a rank that crashed",
        "victims    gpu[01-16]  gave up on mlx5_3",
    ]
    for node in job:
        node.count(4, retries_exceeded=1)
    said = answer(job)
    assert said["answer"] == "fabric" and "rail" not in said["text"]


def test_a_victim_gave_up_or_lost_a_real_share_in_the_period(job):
    job[1].count(0, timeouts=3, out_of_sequence=2, rx_pause=1)
    job[1].report["blame"] = {"verdict": "victim", "evidence": "mlx5_0:1 timeouts +3"}
    job[2].ports[0]["counters"]["retries_exceeded"] = 40
    assert is_clean(answer(job))

    job[3].count(2, retransmits=BUSY // 4096 // 20)
    assert "victims    gpu04  lost packets on mlx5_2\n" in rdmacompare(job).stdout

    del job[4].ports[1]["rises"]["retries_exceeded"]
    job[4].count(1, timeouts=7, req_cqe_error=0)
    assert answer(job)["victims"] == ["gpu04"]
    job[4].count(1, req_cqe_error=1)
    assert answer(job)["victims"] == ["gpu04", "gpu05"]

    without_period = cluster(4)
    without_period[0].count(0, retries_exceeded=40)
    assert is_clean(answer(without_period))


@pytest.mark.parametrize("blind, word", [(4, "none"), (5, "unknown")])
def test_the_answer_is_unknown_if_over_a_quarter_could_not_tell(job, blind, word):
    job[0].system["gauges"]["health"] = 3
    del job[1].report["findings"]
    for node in job[2:blind]:
        node.report["blame"] = {"verdict": "unknown", "evidence": "mlx5_0:1 has been reset"}
    said = answer(job)
    assert (said["answer"], len(said["unknown"])) == (word, blind)
    assert "  mlx5_0:1 has been reset\n" in rdmacompare(job).stdout

    job[9].find(0, "down", "critical")
    assert answer(job)["answer"] == "node"


def test_so_it_is_if_most_nodes_gave_no_report(job):
    assert answer(job, "--nodes", "gpu[01-19]")["text"] == (
        "gpu[17-19] are the likely cause: gave no report"
    )
    said = answer(job, "--nodes", "gpu[01-40]")
    assert (said["answer"], len(said["suspects"]), said["nodes"]) == ("unknown", 24, 16)


@pytest.mark.parametrize(
    "counter, noise, odd",
    [("symbol_error", 40, 2044), ("link_downs", 2, 23), ("rx_errors", 9, 700)],
)
def test_totals_find_the_bad_cable_of_a_new_rack(counter, noise, odd):
    rack = cluster(8)
    rack[1].count(2, **{counter: noise})
    assert is_clean(answer(rack))

    rack[4].count(2, **{counter: odd})
    assert suspects(answer(rack)) == [("gpu05", "mlx5_2", counter)]

    for node in rack:
        node.count(2, **{counter: odd // 2})
    rack[4].count(2, **{counter: odd})
    assert is_clean(answer(rack))


@pytest.mark.parametrize(
    "count, bad, counts", [(8, 3, dict(symbol_error=9000)), (16, 7, dict(link_downs=200))]
)
def test_several_bad_cables_on_one_rail_do_not_excuse_each_other(count, bad, counts):
    rack = cluster(count)
    for node in rack[:bad]:
        node.count(2, **counts)
    assert suspects(answer(rack)) == [(f"gpu0{n + 1}", "mlx5_2", *counts) for n in range(bad)]


def test_totals_of_bytes_show_no_idle_rail():
    nodes = cluster(8)
    nodes[2].move(1, 0)
    assert is_clean(answer(nodes))


def test_an_older_finding_says_so(job):
    job[2].find(1, "link_errors", summary="mlx5_1:1 40 errors", harms_job=True, older=True)
    assert answer(job)["text"].endswith(": mlx5_1:1 40 errors, which was there before")


def test_beside_rises_a_total_makes_only_a_remark(job):
    job[2].ports[1]["counters"]["symbol_error"] = 60000
    assert is_clean(answer(job))

    job[2].ports[1]["rises"].clear()
    job[5].ports[4]["counters"]["port_xmit_wait"] = 2**32 - 1
    del job[5].ports[4]["rises"]["port_xmit_wait"]
    job[6] = Node("gpu07")
    job[6].count(0, link_downs=3)
    job[9].count(2, port_xmit_wait=10**9)
    said = answer(job)
    assert suspects(said) == [("gpu10", "mlx5_2", "port_xmit_wait")]
    assert topics(said) == ["link_downs", "symbol_error", "port_xmit_wait"]


def test_a_longer_period_may_have_more(job):
    job[2].count(1, port_xmit_wait=10**8)
    assert suspects(answer(job)) == [("gpu03", "mlx5_1", "port_xmit_wait")]

    job[2].report["since"] = NOW - 100 * 3600
    assert is_clean(answer(job))


@pytest.mark.parametrize("seconds", [0, 0.001, 10**7])
@pytest.mark.parametrize("count", [60, 2**64 - 1])
def test_equal_counts_never_stand_out(job, seconds, count):
    for node in job:
        node.report["since"] = NOW - seconds
        node.count(0, port_xmit_wait=count, symbol_error=count)
    assert is_clean(answer(job))


def test_a_port_that_alone_had_load_may_have_more():
    nodes = cluster(8, moved=10**6)
    nodes[2].count(1, port_xmit_wait=10**10)
    assert suspects(answer(nodes)) == [("gpu03", "mlx5_1", "port_xmit_wait")]

    for rail in range(8):
        nodes[2].move(rail, BUSY)
    assert is_clean(answer(nodes))


def test_a_devices_errors_count_once_and_ethernets_symbol_errors_never():
    nodes = cluster(4, layer="Ethernet")
    for node in nodes:
        node.devices[0]["counters"]["pcie_correctable_errors"] = 3
        node.ports.append(node.ports[0] | {"port": 2})
    nodes[0].count(1, symbol_error=9000)
    nodes[1].devices[0]["counters"]["pcie_correctable_errors"] = 50000
    assert suspects(answer(nodes)) == [("gpu02", "mlx5_0", "pcie_correctable_errors")]


def test_congestion_on_several_nodes_is_the_fabrics():
    nodes = cluster(64, period=True)
    for node in nodes[:6]:
        node.count(1, port_xmit_wait=10**9)
    said = answer(nodes)
    assert (said["suspects"], topics(said)) == ([], 6 * ["congestion"])
    assert said["text"] == "nothing points at a node, but a part of the fabric is congested"

    nodes[40].count(1, port_xmit_wait=10**11)
    assert suspects(answer(nodes)) == [("gpu41", "mlx5_1", "port_xmit_wait")]


def test_rails_that_are_idle_on_every_node_are_a_remark(job):
    for node in job:
        for rail in range(4, 8):
            node.move(rail, 3000)
    said = answer(job)
    assert said["suspects"] == [] and said["remarks"] == [
        {
            "topic": "some_rails",
            "text": "the job used only 4 of 8 rails on every node, and left mlx5_[4-7] idle",
        }
    ]
    for rail in range(4, 8):
        job[0].move(rail, BUSY)
    assert is_clean(answer(job))


def test_a_driver_that_counts_only_packets_has_idle_rails_too(job):
    job[3].move(2, 0)
    for port in (port for node in job for port in node.ports):
        del port["rises"]["tx_bytes"], port["rises"]["rx_bytes"]
    assert suspects(answer(job)) == [("gpu04", "mlx5_2", "idle_rail")]


GB = 10**9


@pytest.mark.parametrize(
    "nodes, layer, by_port, by_stack, remark",
    [
        (4, "Ethernet", 1000, 50 * GB, "200 GB through the kernel's stack, and"),
        (4, "InfiniBand", 1000, 50 * GB, "200 GB through the kernel's stack, and"),
        (4, "InfiniBand", 52 * GB, 50 * GB, "200 GB through the kernel's stack (IPoIB), and"),
        (4, "InfiniBand", 20 * GB, 50 * GB, None),
        (4, "InfiniBand", 900 * GB, 50 * GB, None),
        (4, "Ethernet", 50 * GB, 50 * GB, None),
        (4, "Ethernet", 0, 10**6, None),
        (4, "Ethernet", None, 50 * GB, None),
        (4, "Ethernet", 0, None, None),
        (1, "Ethernet", 0, 50 * GB, None),
    ],
)
def test_a_job_on_the_kernels_stack_gets_a_remark(nodes, layer, by_port, by_stack, remark):
    job = cluster(nodes, rails=1, period=True, layer=layer, moved=by_port or 0)
    for node in job:
        node.system["rises"] = {} if by_stack is None else {"ip_tx_bytes": by_stack}
        if by_port is None:
            node.ports[0]["rises"] = {}
    said = answer(job)
    assert (said["answer"], said["suspects"]) == ("none", [])
    assert [(r["topic"], r["text"]) for r in said["remarks"]] == (
        [("kernel_stack", f"the job sent {remark} next to none over RDMA")] if remark else []
    )
