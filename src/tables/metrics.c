#include "tables/metrics.h"

#include <string.h>

enum {
	LEAN = 1,
	TROUBLE = 2
};

#define METRIC(name, kind, scope, flags)                                                           \
	{                                                                                          \
		name, NULL, sizeof(name) - 1, kind, scope, ((flags)&LEAN) != 0,                    \
			((flags)&TROUBLE) != 0                                                     \
	}
#define COUNTER(name, scope, flags) METRIC(name, METRIC_COUNTER, scope, flags)
#define GAUGE(name, scope, flags) METRIC(name, METRIC_GAUGE, scope, flags)
#define PAUSE_PRIO(n)                                                                              \
	[TX_PAUSE_PRIO0 + (n)] = COUNTER("tx_pause_prio" #n, SCOPE_PAUSE, TROUBLE),                \
			  [RX_PAUSE_PRIO0 + (n)] =                                                 \
				  COUNTER("rx_pause_prio" #n, SCOPE_PAUSE, TROUBLE)

const struct metric metrics[METRIC_COUNT] = {
	[TX_BYTES] = COUNTER("tx_bytes", SCOPE_COMMON, LEAN),
	[RX_BYTES] = COUNTER("rx_bytes", SCOPE_COMMON, LEAN),
	[TX_PKTS] = COUNTER("tx_pkts", SCOPE_COMMON, LEAN),
	[RX_PKTS] = COUNTER("rx_pkts", SCOPE_COMMON, LEAN),
	[TX_DROPS] = COUNTER("tx_drops", SCOPE_COMMON, LEAN | TROUBLE),
	[RX_DROPS] = COUNTER("rx_drops", SCOPE_COMMON, LEAN | TROUBLE),
	[RETRANSMITS] = COUNTER("retransmits", SCOPE_COMMON, LEAN | TROUBLE),
	[TIMEOUTS] = COUNTER("timeouts", SCOPE_COMMON, LEAN | TROUBLE),
	[RETRIES_EXCEEDED] = COUNTER("retries_exceeded", SCOPE_COMMON, LEAN | TROUBLE),
	[OUT_OF_SEQUENCE] = COUNTER("out_of_sequence", SCOPE_COMMON, LEAN | TROUBLE),
	[RNR_NAKS] = COUNTER("rnr_naks", SCOPE_COMMON, LEAN | TROUBLE),
	[CNP_SENT] = COUNTER("cnp_sent", SCOPE_COMMON, LEAN),
	[CNP_HANDLED] = COUNTER("cnp_handled", SCOPE_COMMON, LEAN),
	[ECN_MARKED] = COUNTER("ecn_marked", SCOPE_COMMON, LEAN),
	[LINK_DOWNS] = COUNTER("link_downs", SCOPE_COMMON, LEAN | TROUBLE),

	[TX_PAUSE] = COUNTER("tx_pause", SCOPE_PAUSE, LEAN | TROUBLE),
	[RX_PAUSE] = COUNTER("rx_pause", SCOPE_PAUSE, LEAN | TROUBLE),
	PAUSE_PRIO(0),
	PAUSE_PRIO(1),
	PAUSE_PRIO(2),
	PAUSE_PRIO(3),
	PAUSE_PRIO(4),
	PAUSE_PRIO(5),
	PAUSE_PRIO(6),
	PAUSE_PRIO(7),
	[PAUSE_STORMS] = COUNTER("pause_storms", SCOPE_PAUSE, LEAN | TROUBLE),

	[PORT_STATE] = GAUGE("state", SCOPE_PORT, LEAN),
	[PORT_PHYS_STATE] = GAUGE("phys_state", SCOPE_PORT, 0),
	[PORT_LINK_SPEED_BPS] = GAUGE("link_speed_bps", SCOPE_PORT, LEAN),
	[PORT_TX_PERCENT] = GAUGE("tx_percent", SCOPE_PORT, 0),
	[PORT_RX_PERCENT] = GAUGE("rx_percent", SCOPE_PORT, 0),
	[PORT_TX_PEAK_BPS] = GAUGE("tx_peak_bps", SCOPE_PORT, LEAN),
	[PORT_RX_PEAK_BPS] = GAUGE("rx_peak_bps", SCOPE_PORT, LEAN),
	[PORT_COUNTERS_AT_CEILING] = GAUGE("counters_at_ceiling", SCOPE_PORT, 0),

	[DEVICE_RESPONDING] = GAUGE("responding", SCOPE_DEVICE, LEAN),
	[DEVICE_POLL_SECONDS] = GAUGE("poll_seconds", SCOPE_DEVICE, 0),
	[DEVICE_OWNERS_AGE_SECONDS] = GAUGE("owners_age_seconds", SCOPE_DEVICE, 0),
	[DEVICE_QP] = GAUGE("qp", SCOPE_DEVICE, 0),
	[DEVICE_CQ] = GAUGE("cq", SCOPE_DEVICE, 0),
	[DEVICE_MR] = GAUGE("mr", SCOPE_DEVICE, 0),
	[DEVICE_PD] = GAUGE("pd", SCOPE_DEVICE, 0),
	[DEVICE_SRQ] = GAUGE("srq", SCOPE_DEVICE, 0),
	[DEVICE_CTX] = GAUGE("ctx", SCOPE_DEVICE, 0),
	[DEVICE_CM_ID] = GAUGE("cm_id", SCOPE_DEVICE, 0),

	[GROUP_QP] = GAUGE("qp", SCOPE_GROUP, LEAN),
	[GROUP_QP_RTS] = GAUGE("qp_rts", SCOPE_GROUP, 0),
	[GROUP_QP_ERROR] = GAUGE("qp_error", SCOPE_GROUP, LEAN),
	[GROUP_SQ_WQES] = GAUGE("sq_wqes", SCOPE_GROUP, 0),
	[GROUP_RQ_WQES] = GAUGE("rq_wqes", SCOPE_GROUP, 0),
	[GROUP_CQ] = GAUGE("cq", SCOPE_GROUP, 0),
	[GROUP_PD] = GAUGE("pd", SCOPE_GROUP, 0),
	[GROUP_MR] = GAUGE("mr", SCOPE_GROUP, 0),
	[GROUP_MR_BYTES] = GAUGE("mr_bytes", SCOPE_GROUP, 0),
	[GROUP_PROCESSES] = GAUGE("processes", SCOPE_GROUP, LEAN),
	[GROUP_THREADS] = GAUGE("threads", SCOPE_GROUP, 0),
	[GROUP_VIRTUAL_BYTES] = GAUGE("virtual_bytes", SCOPE_GROUP, 0),
	[GROUP_RESIDENT_BYTES] = GAUGE("resident_bytes", SCOPE_GROUP, 0),
	[GROUP_SHARED_BYTES] = GAUGE("shared_bytes", SCOPE_GROUP, 0),
	[GROUP_PINNED_BYTES] = GAUGE("pinned_bytes", SCOPE_GROUP, LEAN),
	[GROUP_HUGETLB_BYTES] = GAUGE("hugetlb_bytes", SCOPE_GROUP, 0),
	[GROUP_MEMORY_PERCENT] = GAUGE("memory_percent", SCOPE_GROUP, 0),
	[GROUP_MEMLOCK_LIMIT_BYTES] = GAUGE("memlock_limit_bytes", SCOPE_GROUP, 0),
	[GROUP_MEMLOCK_PERCENT] = GAUGE("memlock_percent", SCOPE_GROUP, LEAN),
	[GROUP_GPUS] = GAUGE("gpus", SCOPE_GROUP, 0),
	[GROUP_GPU_PERCENT] = GAUGE("gpu_percent", SCOPE_GROUP, LEAN),
	[GROUP_GPU_MEMORY_BUSY_PERCENT] = GAUGE("gpu_memory_busy_percent", SCOPE_GROUP, 0),
	[GROUP_GPU_MEMORY_BYTES] = GAUGE("gpu_memory_bytes", SCOPE_GROUP, 0),
	[GROUP_EXCLUSIVE_TX_BYTES] = COUNTER("exclusive_tx_bytes", SCOPE_GROUP, LEAN),
	[GROUP_EXCLUSIVE_RX_BYTES] = COUNTER("exclusive_rx_bytes", SCOPE_GROUP, LEAN),

	[GPU_BUSY_PERCENT] = GAUGE("busy_percent", SCOPE_GPU, LEAN),
	[GPU_MEMORY_BUSY_PERCENT] = GAUGE("memory_busy_percent", SCOPE_GPU, 0),
	[GPU_MEMORY_USED_BYTES] = GAUGE("memory_used_bytes", SCOPE_GPU, 0),
	[GPU_MEMORY_TOTAL_BYTES] = GAUGE("memory_total_bytes", SCOPE_GPU, 0),

	[HOST_MEMORY_TOTAL_BYTES] = GAUGE("memory_total_bytes", SCOPE_HOST, 0),
	[HOST_PAGE_BYTES] = GAUGE("page_bytes", SCOPE_HOST, 0),
	[HOST_HUGEPAGE_DEFAULT_BYTES] = GAUGE("hugepage_default_bytes", SCOPE_HOST, 0),
	[HOST_DROPPED_SAMPLES] = COUNTER("dropped_samples", SCOPE_HOST, 0),

	[HUGEPAGES_PAGES] = GAUGE("pages", SCOPE_HUGEPAGES, 0),
	[HUGEPAGES_FREE_PAGES] = GAUGE("free_pages", SCOPE_HUGEPAGES, 0),
};

const struct metric *metric_find(const char *name)
{
	for (size_t id = 0; id < METRIC_COUNT; id++)
		if (strcmp(metrics[id].name, name) == 0)
			return &metrics[id];
	return NULL;
}
