#include "tables/aliases.h"

#include <fnmatch.h>
#include <string.h>

#include "base/vec.h"

#define SUM(drivers, common, ...)                                                                  \
	{                                                                                          \
		drivers, common, { __VA_ARGS__ }, 1, false                                         \
	}
#define WORDS(drivers, common, term)                                                               \
	{                                                                                          \
		drivers, common, { term }, 4, false                                                \
	}

const struct alias aliases[] = {
	SUM("efa", RETRANSMITS, "retrans_pkts"),
	SUM("efa", TIMEOUTS, "retrans_timeout_events"),
	SUM("efa", DEVICE_FIRMWARE_ERRORS, "no_completion_cmds"),

	SUM("mlx5 bnxt_re", TIMEOUTS, "local_ack_timeout_err"),
	SUM("mlx5 bnxt_re", RNR_NAKS, "rnr_nak_retry_err"),
	SUM("mlx5 bnxt_re", CNP_HANDLED, "rp_cnp_handled"),
	SUM("mlx5 bnxt_re", ECN_MARKED, "np_ecn_marked_roce_packets"),

	SUM("mlx5", RETRIES_EXCEEDED, "req_transport_retries_exceeded", "req_rnr_retries_exceeded"),
	SUM("mlx5", CNP_SENT, "np_cnp_sent"),
	SUM("mlx5", TIMEOUTS, "vport_local_ack_timeout_err"),
	SUM("mlx5", RETRIES_EXCEEDED, "vport_req_transport_retries_exceeded",
	    "vport_req_rnr_retries_exceeded"),
	SUM("mlx5", OUT_OF_SEQUENCE, "vport_out_of_sequence"),
	SUM("mlx5", RNR_NAKS, "vport_rnr_nak_retry_err"),

	SUM("bnxt_re", TX_DROPS, "tx_roce_discards"),
	SUM("bnxt_re", RX_DROPS, "rx_roce_discards"),
	SUM("bnxt_re", TIMEOUTS, "to_retransmits"),
	SUM("bnxt_re", RETRIES_EXCEEDED, "max_retry_exceeded"),
	SUM("bnxt_re", OUT_OF_SEQUENCE, "oos_drop_count"),
	SUM("bnxt_re", RNR_NAKS, "rnr_naks_rcvd"),
	SUM("bnxt_re", CNP_SENT, "np_cnp_pkts"),
	SUM("bnxt_re", CNP_SENT, "tx_cnp_pkts"),
	SUM("bnxt_re", CNP_HANDLED, "rx_cnp_pkts"),
	SUM("bnxt_re", ECN_MARKED, "rx_ecn_marked_pkts"),

	SUM("erdma", TX_BYTES, "tx_bytes_cnt"),
	SUM("erdma", RX_BYTES, "rx_bytes_cnt"),
	SUM("erdma", TX_PKTS, "tx_packets_cnt"),
	SUM("erdma", RX_PKTS, "rx_packets_cnt"),
	SUM("erdma", TX_DROPS, "tx_disable_drop_cnt", "tx_bps_limit_drop_cnt",
	    "tx_pps_limit_drop_cnt"),
	SUM("erdma", RX_DROPS, "rx_disable_drop_cnt", "rx_bps_limit_drop_cnt",
	    "rx_pps_limit_drop_cnt"),
	/* The vendor's out-of-tree driver. */
	SUM("erdma", TX_BYTES, "hw_tx_bytes_cnt"),
	SUM("erdma", RX_BYTES, "hw_rx_bytes_cnt"),
	SUM("erdma", TX_PKTS, "hw_tx_packets_cnt"),
	SUM("erdma", RX_PKTS, "hw_rx_packets_cnt"),
	SUM("erdma", TX_DROPS, "hw_disable_drop_cnt", "hw_bps_limit_drop_cnt",
	    "hw_pps_limit_drop_cnt"),
	SUM("erdma", RX_DROPS, "hw_rx_disable_drop_cnt", "hw_rx_bps_limit_drop_cnt",
	    "hw_rx_pps_limit_drop_cnt"),

	SUM("irdma", TX_BYTES, "ip4OutOctets", "ip6OutOctets"),
	SUM("irdma", RX_BYTES, "ip4InOctets", "ip6InOctets"),
	SUM("irdma", TX_PKTS, "ip4OutPkts", "ip6OutPkts"),
	SUM("irdma", RX_PKTS, "ip4InPkts", "ip6InPkts"),
	SUM("irdma", RX_DROPS, "ip4InDiscards", "ip6InDiscards"),
	SUM("irdma", RETRANSMITS, "tcpRetransSegs"),
	SUM("irdma", RETRANSMITS, "RetransSegs"),
	SUM("irdma", TIMEOUTS, "RTO"),
	SUM("irdma", OUT_OF_SEQUENCE, "Rcvd Out of order packets"),
	SUM("irdma", RNR_NAKS, "RNR received"),
	SUM("irdma", CNP_SENT, "cnpSent"),
	SUM("irdma", CNP_HANDLED, "cnpHandled"),
	SUM("irdma", ECN_MARKED, "RxECNMrkd"),

	SUM("hns", TX_PKTS, "tx_pkt"),
	SUM("hns", RX_PKTS, "rx_pkt"),
	SUM("hns", CNP_SENT, "tx_cnp_pkt"),
	SUM("hns", CNP_HANDLED, "rx_cnp_pkt"),

	/* Its standard data counters hold 8-byte flits, so they would give half the bytes. */
	WORDS("hfi1", TX_BYTES, "TxWords"),
	WORDS("hfi1", RX_BYTES, "RxWords"),
	SUM("hfi1", TX_PKTS, "TxPkt"),
	SUM("hfi1", RX_PKTS, "RxPkt"),
	SUM("hfi1", TX_DROPS, "XmitDscd,32"),
	SUM("hfi1", RX_DROPS, "PktDrop", "RcvHdrOvr*"),
	SUM("hfi1", RETRANSMITS, "RcResend"),
	SUM("hfi1", TIMEOUTS, "RcTimeOut"),
	SUM("hfi1", RNR_NAKS, "RnrNak"),

	SUM("mana", TX_PKTS, "tx_packets"),
	SUM("mana", RX_PKTS, "rx_packets"),
	SUM("mana", TIMEOUTS, "requester_timeout"),
	SUM("mana", RETRIES_EXCEEDED, "requester_retries_exceeded",
	    "requester_rnr_nak_retries_exceeded"),
	SUM("mana", OUT_OF_SEQUENCE, "responder_oos"),
	SUM("mana", RNR_NAKS, "requester_rnr_nak"),
	SUM("mana", CNP_SENT, "sent_cnps"),
	SUM("mana", CNP_HANDLED, "received_cnps"),
	SUM("mana", ECN_MARKED, "received_ecns"),

	SUM("ionic", TX_BYTES, "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"),
	SUM("ionic", RX_BYTES, "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"),
	SUM("ionic", TX_PKTS, "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"),
	SUM("ionic", RX_PKTS, "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"),
	SUM("ionic", RX_DROPS, "rx_rdma_mtu_discard_pkts"),
	SUM("ionic", RETRANSMITS, "tx_rdma_retx_pkts"),
	SUM("ionic", TIMEOUTS, "tx_rdma_ack_timeout"),
	SUM("ionic", RETRIES_EXCEEDED, "req_tx_retry_excd_err"),
	SUM("ionic", OUT_OF_SEQUENCE, "resp_rx_outouf_seq"),
	SUM("ionic", CNP_SENT, "tx_rdma_cnp_pkts"),
	SUM("ionic", CNP_HANDLED, "rx_rdma_cnp_pkts"),
	SUM("ionic", ECN_MARKED, "rx_rdma_ecn_pkts"),

	SUM("cxgb4", TX_PKTS, "ip4OutSegs", "ip6OutSegs"),
	SUM("cxgb4", RX_PKTS, "ip4InSegs", "ip6InSegs"),
	SUM("cxgb4", RETRANSMITS, "ip4RetransSegs", "ip6RetransSegs"),

	SUM("rxe", TX_BYTES, "sent_bytes"),
	SUM("rxe", RX_BYTES, "rcvd_bytes"),
	SUM("rxe", TX_PKTS, "sent_pkts"),
	SUM("rxe", RX_PKTS, "rcvd_pkts"),
	SUM("rxe", TX_DROPS, "send_err"),
	SUM("rxe", RETRANSMITS, "completer_retry_err"),
	SUM("rxe", RETRIES_EXCEEDED, "retry_exceeded_err"),
	SUM("rxe", OUT_OF_SEQUENCE, "out_of_seq_request"),
	SUM("rxe", RNR_NAKS, "rcvd_rnr_err"),

	/* Synthesis from the standard counters in sysfs, which count data in 4-byte words. */
	{ "standard", TX_BYTES, { "port_xmit_data_64" }, 4, .may_be_dead = true },
	WORDS("standard", TX_BYTES, "port_xmit_data"),
	{ "standard", RX_BYTES, { "port_rcv_data_64" }, 4, .may_be_dead = true },
	WORDS("standard", RX_BYTES, "port_rcv_data"),
	{ "standard", TX_PKTS, { "port_xmit_packets_64" }, 1, .may_be_dead = true },
	SUM("standard", TX_PKTS, "port_xmit_packets"),
	{ "standard", RX_PKTS, { "port_rcv_packets_64" }, 1, .may_be_dead = true },
	SUM("standard", RX_PKTS, "port_rcv_packets"),
	SUM("standard", TX_DROPS, "port_xmit_discards"),
	SUM("standard", RX_ERRORS, "port_rcv_errors"),
	SUM("standard", LINK_DOWNS, "link_downed"),

	/* Optional counters come last: an administrator may switch them off at any time. */
	SUM("mlx5", TX_BYTES, "rdma_tx_bytes"),
	SUM("mlx5", RX_BYTES, "rdma_rx_bytes"),
	SUM("mlx5", TX_PKTS, "rdma_tx_packets"),
	SUM("mlx5", RX_PKTS, "rdma_rx_packets"),
};

const size_t alias_count = LENGTH(aliases);

static const struct {
	enum metric_id metric;
	const char *key;
} qp_attributes[] = {
	/* hns */
	{ GROUP_SQ_WQES, "sq_wqe_cnt" },
	{ GROUP_RQ_WQES, "rq_wqe_cnt" },
};

bool alias_has_term(const struct alias *row, const char *name)
{
	for (size_t i = 0; i < ALIAS_TERMS && row->terms[i]; i++)
		if (*row->terms[i] == *name && fnmatch(row->terms[i], name, 0) == 0)
			return true;
	return false;
}

bool alias_is_term(const char *name)
{
	for (size_t row = 0; row < alias_count; row++)
		if (alias_has_term(&aliases[row], name))
			return true;
	return false;
}

enum metric_id alias_of_qp_attribute(const char *key)
{
	for (size_t row = 0; row < LENGTH(qp_attributes); row++)
		if (strcmp(qp_attributes[row].key, key) == 0)
			return qp_attributes[row].metric;
	return METRIC_COUNT;
}
