/* The metrics that we name ourselves. The kernel's own names come from worker/names.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum metric_kind {
	METRIC_COUNTER,
	METRIC_GAUGE
};

enum scope {
	SCOPE_COMMON, /* a counter of a port, a device or a counter set */
	SCOPE_PAUSE,
	SCOPE_PORT,
	SCOPE_DEVICE,
	SCOPE_GROUP,
	SCOPE_GPU,
	SCOPE_HOST,
	SCOPE_HUGEPAGES,
};

/* Immutable, and one for each name and scope: pointers can be compared. */
struct metric {
	const char *name;
	const char *escaped; /* the name as base/ident.h makes it, or NULL where that is the name */
	size_t name_length;
	enum metric_kind kind;
	enum scope scope;
	bool lean;    /* part of the lean preset */
	bool trouble; /* a rise deserves a look */
};

/* Pairs of tx and rx are neighbours, so that TX_BYTES + RX is RX_BYTES. */
enum direction {
	TX,
	RX,
	DIRECTIONS
};

#define PRIORITIES 8

/* Code asks for runs of neighbours by their first and last, so a new id goes beside its kin. */
enum metric_id {
	TX_BYTES,
	RX_BYTES,
	TX_PKTS,
	RX_PKTS,
	TX_DROPS,
	RX_DROPS,
	RETRANSMITS,
	TIMEOUTS,
	RETRIES_EXCEEDED,
	OUT_OF_SEQUENCE,
	RNR_NAKS,
	CNP_SENT,
	CNP_HANDLED,
	ECN_MARKED,
	LINK_DOWNS,

	TX_PAUSE,
	RX_PAUSE,
	TX_PAUSE_PRIO0,
	RX_PAUSE_PRIO0 = TX_PAUSE_PRIO0 + PRIORITIES,
	PAUSE_STORMS = RX_PAUSE_PRIO0 + PRIORITIES,

	PORT_STATE,
	PORT_PHYS_STATE,
	PORT_LINK_SPEED_BPS,
	PORT_TX_PERCENT,
	PORT_RX_PERCENT,
	PORT_TX_PEAK_BPS,
	PORT_RX_PEAK_BPS,
	PORT_COUNTERS_AT_CEILING,

	DEVICE_RESPONDING,
	DEVICE_POLL_SECONDS,
	DEVICE_OWNERS_AGE_SECONDS,
	DEVICE_QP,
	DEVICE_CQ,
	DEVICE_MR,
	DEVICE_PD,
	DEVICE_SRQ,
	DEVICE_CTX,
	DEVICE_CM_ID,

	GROUP_QP,
	GROUP_QP_RTS,
	GROUP_QP_ERROR,
	GROUP_SQ_WQES,
	GROUP_RQ_WQES,
	GROUP_CQ,
	GROUP_PD,
	GROUP_MR,
	GROUP_MR_BYTES,
	GROUP_PROCESSES,
	GROUP_THREADS,
	GROUP_VIRTUAL_BYTES,
	GROUP_RESIDENT_BYTES,
	GROUP_SHARED_BYTES,
	GROUP_PINNED_BYTES,
	GROUP_HUGETLB_BYTES,
	GROUP_MEMORY_PERCENT,
	GROUP_MEMLOCK_LIMIT_BYTES,
	GROUP_MEMLOCK_PERCENT,
	GROUP_GPUS,
	GROUP_GPU_PERCENT,
	GROUP_GPU_MEMORY_BUSY_PERCENT,
	GROUP_GPU_MEMORY_BYTES,
	GROUP_EXCLUSIVE_TX_BYTES,
	GROUP_EXCLUSIVE_RX_BYTES,

	GPU_BUSY_PERCENT,
	GPU_MEMORY_BUSY_PERCENT,
	GPU_MEMORY_USED_BYTES,
	GPU_MEMORY_TOTAL_BYTES,

	HOST_MEMORY_TOTAL_BYTES,
	HOST_PAGE_BYTES,
	HOST_HUGEPAGE_DEFAULT_BYTES,
	HOST_DROPPED_SAMPLES,

	HUGEPAGES_PAGES,
	HUGEPAGES_FREE_PAGES,

	METRIC_COUNT
};

/* Runs of ids that index arrays. */
#define COMMON_COUNT (LINK_DOWNS + 1)
#define PAUSE_COUNT (PAUSE_STORMS - TX_PAUSE + 1)
#define TOTAL_COUNT (DEVICE_CM_ID - DEVICE_QP + 1)
#define HELD_COUNT (GROUP_MR_BYTES - GROUP_QP + 1)
#define GROUP_GAUGE_COUNT (GROUP_GPU_MEMORY_BYTES - GROUP_QP + 1)

extern const struct metric metrics[METRIC_COUNT];

/* The first metric of that name in any scope, or NULL. */
const struct metric *metric_find(const char *name);

static inline const char *metric_ident(const struct metric *metric)
{
	return metric->escaped ? metric->escaped : metric->name;
}
