"""Every vendor's counters give the right common names, through netlink and through sysfs."""

import itertools
import json

import pytest

from support.either import both_sources
from support.perftest import kernel_statistics
from support.product import Collectd, Report, rdmastat, report
from support.standin import Adapter, StandIns

# The tables of names are ours, and the same on every kernel.
pytestmark = pytest.mark.kernel("6.12")

# Written apart from the product's tables, so that each checks the other. A formula adds counters
# with " + " and scales them with "4 * ". STANDARD's are in counters/, the others in hw_counters/.
STANDARD = {
    "tx_bytes": "4 * port_xmit_data",
    "rx_bytes": "4 * port_rcv_data",
    "tx_pkts": "port_xmit_packets",
    "rx_pkts": "port_rcv_packets",
    "tx_drops": "port_xmit_discards",
    "link_downs": "link_downed",
}
OWN_TRAFFIC = {name: name for name in ("tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts")}
PORTS = {
    "mlx4": {},
    "mlx5": {
        "out_of_sequence": "out_of_sequence",
        "rnr_naks": "rnr_nak_retry_err",
        "timeouts": "local_ack_timeout_err",
        "retries_exceeded": "req_transport_retries_exceeded",
        "cnp_handled": "rp_cnp_handled",
        "cnp_sent": "np_cnp_sent",
        "ecn_marked": "np_ecn_marked_roce_packets",
    },
    "mlx5_representor": {
        "out_of_sequence": "vport_out_of_sequence",
        "rnr_naks": "vport_rnr_nak_retry_err",
        "timeouts": "vport_local_ack_timeout_err",
    },
    "efa": {
        **OWN_TRAFFIC,
        "rx_drops": "rx_drops",
        "retransmits": "retrans_pkts",
        "timeouts": "retrans_timeout_events",
    },
    "erdma": {
        "tx_bytes": "tx_bytes_cnt",
        "rx_bytes": "rx_bytes_cnt",
        "tx_pkts": "tx_packets_cnt",
        "rx_pkts": "rx_packets_cnt",
        "tx_drops": "tx_disable_drop_cnt + tx_bps_limit_drop_cnt + tx_pps_limit_drop_cnt",
        "rx_drops": "rx_disable_drop_cnt + rx_bps_limit_drop_cnt + rx_pps_limit_drop_cnt",
    },
    "erdma_vendor": {
        "tx_bytes": "hw_tx_bytes_cnt",
        "rx_bytes": "hw_rx_bytes_cnt",
        "tx_pkts": "hw_tx_packets_cnt",
        "rx_pkts": "hw_rx_packets_cnt",
        "tx_drops": "hw_disable_drop_cnt + hw_bps_limit_drop_cnt + hw_pps_limit_drop_cnt",
        "rx_drops": "hw_rx_disable_drop_cnt + hw_rx_bps_limit_drop_cnt + hw_rx_pps_limit_drop_cnt",
    },
    "hns": {
        "tx_pkts": "tx_pkt",
        "rx_pkts": "rx_pkt",
        "cnp_sent": "tx_cnp_pkt",
        "cnp_handled": "rx_cnp_pkt",
    },
    "irdma": {
        "tx_bytes": "ip4OutOctets + ip6OutOctets",
        "rx_bytes": "ip4InOctets + ip6InOctets",
        "tx_pkts": "ip4OutPkts + ip6OutPkts",
        "rx_pkts": "ip4InPkts + ip6InPkts",
        "rx_drops": "ip4InDiscards + ip6InDiscards",
        "retransmits": "tcpRetransSegs",
        "cnp_handled": "cnpHandled",
        "cnp_sent": "cnpSent",
        "ecn_marked": "RxECNMrkd",
    },
    "irdma_gen3": {
        "retransmits": "RetransSegs",
        "rnr_naks": "RNR received",
        "timeouts": "RTO",
        "out_of_sequence": "Rcvd Out of order packets",
    },
    "bnxt_re": {
        **OWN_TRAFFIC,
        "tx_drops": "tx_roce_discards",
        "rx_drops": "rx_roce_discards",
        "timeouts": "to_retransmits",
        "retries_exceeded": "max_retry_exceeded",
        "rnr_naks": "rnr_naks_rcvd",
        "out_of_sequence": "oos_drop_count",
        "cnp_sent": "tx_cnp_pkts",
        "cnp_handled": "rx_cnp_pkts",
        "ecn_marked": "rx_ecn_marked_pkts",
    },
    "bnxt_re_renamed": {
        **OWN_TRAFFIC,
        "timeouts": "local_ack_timeout_err",
        "rnr_naks": "rnr_nak_retry_err",
        "out_of_sequence": "out_of_sequence",
        "cnp_sent": "np_cnp_pkts",
        "cnp_handled": "rp_cnp_handled",
        "ecn_marked": "np_ecn_marked_roce_packets",
    },
    "rxe": {
        "tx_bytes": "sent_bytes",
        "rx_bytes": "rcvd_bytes",
        "tx_pkts": "sent_pkts",
        "rx_pkts": "rcvd_pkts",
        "tx_drops": "send_err",
        "out_of_sequence": "out_of_seq_request",
        "rnr_naks": "rcvd_rnr_err",
        "retransmits": "completer_retry_err",
        "retries_exceeded": "retry_exceeded_err",
    },
    "hfi1": {
        "tx_bytes": "4 * TxWords",
        "rx_bytes": "4 * RxWords",
        "tx_pkts": "TxPkt",
        "rx_pkts": "RxPkt",
        "tx_drops": "XmitDscd,32",
        "rx_drops": "PktDrop",
        "retransmits": "RcResend",
        "rnr_naks": "RnrNak",
        "timeouts": "RcTimeOut",
    },
    "mana": {
        "tx_bytes": "tx_bytes",
        "rx_bytes": "rx_bytes",
        "tx_pkts": "tx_packets",
        "rx_pkts": "rx_packets",
        "timeouts": "requester_timeout",
        "retries_exceeded": "requester_retries_exceeded",
        "rnr_naks": "requester_rnr_nak",
        "out_of_sequence": "responder_oos",
        "cnp_handled": "received_cnps",
    },
    "ionic": {
        "tx_bytes": "tx_rdma_ucast_bytes + tx_rdma_mcast_bytes",
        "rx_bytes": "rx_rdma_ucast_bytes + rx_rdma_mcast_bytes",
        "tx_pkts": "tx_rdma_ucast_pkts + tx_rdma_mcast_pkts",
        "rx_pkts": "rx_rdma_ucast_pkts + rx_rdma_mcast_pkts",
        "retransmits": "tx_rdma_retx_pkts",
        "timeouts": "tx_rdma_ack_timeout",
        "out_of_sequence": "resp_rx_outouf_seq",
        "cnp_sent": "tx_rdma_cnp_pkts",
        "cnp_handled": "rx_rdma_cnp_pkts",
        "ecn_marked": "rx_rdma_ecn_pkts",
    },
    "cxgb4": {},
}
DEVICES = {
    "cxgb4": {
        "tx_pkts": "ip4OutSegs + ip6OutSegs",
        "rx_pkts": "ip4InSegs + ip6InSegs",
        "retransmits": "ip4RetransSegs + ip6RetransSegs",
    },
    "mana": {"cnp_sent": "sent_cnps", "ecn_marked": "received_ecns"},
}
WITH_STANDARD = {"mlx4", "mlx5", "mlx5_representor", "hfi1"}
OPTIONAL = {
    "tx_bytes": "rdma_tx_bytes",
    "rx_bytes": "rdma_rx_bytes",
    "tx_pkts": "rdma_tx_packets",
    "rx_pkts": "rdma_rx_packets",
}
COMMON_NAMES = {name for formulas in [STANDARD, *PORTS.values()] for name in formulas}


def invent(formulas, numbers):
    """Values for the counters of the formulas, and the common counters that they should give."""
    values, common = {}, {}
    for name, formula in formulas.items():
        scale, _, terms = formula.rpartition(" * ")
        these = {term: next(numbers) for term in terms.split(" + ")}
        values |= these
        common[name] = int(scale or 1) * sum(these.values())
    return values, common


def common_part(counters):
    return {name: value for name, value in counters.items() if name in COMMON_NAMES}


@pytest.fixture(scope="module")
def fleet(booted_guest):
    """One device of each shape, under a name that hides its vendor, and each reader's view."""
    numbers = itertools.count(2**40, 2**33 + 12345)
    expected, adapters = {}, []
    for number, (vendor, formulas) in enumerate(PORTS.items()):
        hw, port = invent(formulas, numbers)
        device_hw, device = invent(DEVICES.get(vendor, {}), numbers)
        pma = None
        if vendor in WITH_STANDARD:
            pma, fallback = invent(STANDARD, itertools.count(100 + number, 11))
            port = fallback | port
        adapters.append(Adapter(f"nic{number}", hw=hw, pma=pma, device_hw=device_hw))
        expected[vendor] = adapters[-1], port, device

    standins = StandIns(booted_guest)
    standins.add(*adapters)
    try:
        views = {source: report(booted_guest, "--source", source) for source in ("auto", "sysfs")}
        with Collectd(booted_guest, interval=1) as collectd:
            views["plugin"] = collectd.next()
    finally:
        standins.remove_all()
    return expected, views


@pytest.mark.parametrize("vendor", PORTS)
def test_common_names(fleet, vendor):
    expected, views = fleet
    adapter, port, device = expected[vendor]
    netlink, sysfs = views["auto"].port(adapter.name), views["sysfs"].port(adapter.name)

    assert common_part(netlink["counters"]) == port
    assert netlink["counters"].items() >= adapter.hw.items()
    assert (sysfs["counters"], sysfs["gauges"]) == (netlink["counters"], netlink["gauges"])
    assert common_part(views["plugin"].under(f"rdma-{adapter.name}-1")) == port
    for source in "auto", "sysfs":
        assert views[source].device(adapter.name)["counters"] == adapter.device_hw | device
    assert views["plugin"].under(f"rdma-{adapter.name}-device") == adapter.device_hw | device


@both_sources
def test_unknown_counters_keep_their_names_and_levels_are_gauges(guest, standins, source):
    levels = {"active_qps": 5, "watermark_mrs": 6, "db_fifo_register": 7, "current_rate": 8}
    hw = {"frobs": 2**64 - 2, **levels}
    standins.add(Adapter("a0", hw=hw, device_hw={"DRIVER_CtxtsOpen": 2, "submitted_cmds": 3}))
    result = report(guest, "--source", source)
    assert result.port("a0")["counters"] == {"frobs": 2**64 - 2}
    assert result.port("a0")["gauges"].items() >= levels.items()
    assert result.device("a0")["counters"] == {"submitted_cmds": 3}
    assert result.device("a0")["gauges"]["DRIVER_CtxtsOpen"] == 2


def test_optional_counters_appear_once_on_and_come_last(guest, standins):
    optional, common = invent(OPTIONAL, itertools.count(1000))
    standins.add(
        Adapter("bare", hw={"x": 1}, optional=optional),
        Adapter("full", hw={"x": 1}, optional=optional, pma={"port_xmit_data": 7}),
    )
    assert report(guest).port("bare")["counters"] == {"x": 1}
    assert kernel_statistics(guest, "bare/1") == {"x": 1}

    for name in "bare", "full":
        guest.run(f"rdma statistic set link {name}/1 optional-counters {','.join(optional)}")
    result = report(guest)
    assert result.port("bare")["counters"] == {"x": 1} | optional | common
    assert result.port("full")["counters"].items() >= {"tx_bytes": 28, **optional}.items()


@both_sources
def test_ports_of_every_shape(guest, standins, source):
    standins.add(
        Adapter("dual", hw={"tx_bytes": 1}, ports=2),
        Adapter("switch", pma={"port_xmit_data": 10}, ports=0),
        Adapter("narrow", pma={"port_xmit_data": 2**33}, pma_width=32),
        Adapter("bare"),
    )
    standins.do("dual:2 hw tx_bytes 2")
    ports = report(guest, "--source", source, "-x", "rxe0")["ports"]
    assert [(p["device"], p["port"], p["counters"].get("tx_bytes")) for p in ports] == [
        ("bare", 1, None),
        ("dual", 1, 1),
        ("dual", 2, 2),
        ("narrow", 1, 4 * (2**32 - 1)),
        ("switch", 0, 40),
    ]
    assert {(p["state"], p["gauges"]["link_speed_bps"]) for p in ports} == {("ACTIVE", 10**11)}
    assert [p["at_ceiling"] for p in ports] == [[], [], [], ["port_xmit_data"], []]


def test_a_reply_too_large_for_netlink_comes_from_sysfs(guest, standins):
    hw = {"TxWords": 5} | {f"RcvHdrOvr{i},32": i for i in range(150)}
    standins.add(Adapter("a0", hw=hw))
    assert "too long" in guest.run("rdma statistic show link a0/1", check=False).stderr
    assert report(guest).port("a0")["counters"] == hw | {
        "tx_bytes": 20,
        "rx_drops": sum(range(150)),
    }


def test_another_network_namespace_has_counters_through_netlink_only(guest, standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 5}, pma={}))
    inside = [
        "unshare",
        "--net",
        "--mount",
        "sh",
        "-c",
        'mount -t sysfs sys /sys && exec "$@"',
        "-",
    ]
    assert report(guest, under=inside).port("a0")["counters"] == {"tx_bytes": 5}
    assert report(guest, "--source", "sysfs", under=inside).port("a0")["counters"] == {}


def test_where_netlink_is_refused_sysfs_serves_alone(guest, standins):
    standins.add(Adapter("a0", hw={"tx_bytes": 5}))
    refusing = "strace -f -o /dev/null -e trace=socket -e inject=socket:error=EPERM".split()
    result = rdmastat(guest, "-f", "json", "--deadline", 30, 0.05, 3, under=refusing)
    reports = [Report(json.loads(line)) for line in result.stdout.splitlines()]
    assert [each.port("a0")["counters"] for each in reports] == [{"tx_bytes": 5}] * 3
    (complaint,) = [line for line in result.stderr.splitlines() if "netlink" in line]
    assert "not permitted" in complaint
