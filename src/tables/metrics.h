/* The metrics of tables/metrics.def. The kernel's own names come from collect/names.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum metric_kind {
	METRIC_COUNTER,
	METRIC_GAUGE
};

enum metric_scope {
	SCOPE_KERNEL, /* under the name that the driver gave it */
	SCOPE_COMMON, /* a counter of a port, a device or a QP counter set, on any vendor */
	SCOPE_NETDEV,
	SCOPE_PORT,
	SCOPE_DEVICE,
	SCOPE_GROUP,
	SCOPE_GPU,
	SCOPE_HOST,
	SCOPE_HUGEPAGES,
};

enum metric_flag {
	LEAN = 1 << 0,		/* part of the lean preset */
	ERRORS = 1 << 1,	/* counts something that went wrong */
	CONGESTION = 1 << 2,	/* rises on a busy fabric that is healthy */
	PERIOD = 1 << 3,	/* a gauge that describes the time since its last reading */
	INTERNAL = 1 << 4,	/* only the health rules use it, and no report shows it */
	FINDING = 1 << 5,	/* health_RULE */
	VERSION_GAUGE = 1 << 6, /* firmware_VERSION, which formats with labels leave out */
	ODD_NAME = 1 << 7,	/* its identifier differs from its name */

	/* The option without which a metric is absent. SCOPE_GROUP implies OWNERS. */
	GPUS = 1 << 8,
	PEAKS = 1 << 9,
	OWNERS = 1 << 10,
	SHARES = 1 << 11, /* PacketShares */
	SINCE = 1 << 12,

	TRACE_TICK = 1 << 13,	/* a trace draws it at each tick */
	TRACE_TRACK = 1 << 14,	/* a trace draws it each second */
	TRACE_EVENTS = 1 << 15, /* a trace reads it for the events and spans that follow from it */
};

/* The standard counters that tell of a bad link, and that the health rules watch. */
enum link_error {
	NO_LINK_ERROR,
	LINK_SYMBOL_ERROR,
	LINK_RECOVERY,
	LINK_DOWNED,
	LINK_RCV_ERRORS,
	LINK_INTEGRITY_ERRORS,
	LINK_BUFFER_OVERRUNS,
	LINK_ERRORS
};

extern const char *const link_error_names[LINK_ERRORS];
enum link_error link_error_find(const char *name);

/* With a digit behind it, this starts the name of a VERSION_GAUGE. */
#define VERSION_PREFIX "firmware_"

#define PER_PRIORITY(id, name, ...)                                                                \
	METRIC(id##0, name "0", __VA_ARGS__)                                                       \
	METRIC(id##1, name "1", __VA_ARGS__)                                                       \
	METRIC(id##2, name "2", __VA_ARGS__)                                                       \
	METRIC(id##3, name "3", __VA_ARGS__)                                                       \
	METRIC(id##4, name "4", __VA_ARGS__)                                                       \
	METRIC(id##5, name "5", __VA_ARGS__)                                                       \
	METRIC(id##6, name "6", __VA_ARGS__)                                                       \
	METRIC(id##7, name "7", __VA_ARGS__)

enum metric_id {
#define METRIC(id, ...) id,
#include "tables/metrics.def"
#undef METRIC
	METRIC_COUNT
};

/* Immutable, and one for each name and scope, so pointers can be compared. */
struct metric {
	const char *name;
	const char *ident; /* the name as base/ident.h makes it */
	size_t name_length;
	const char *unit, *help; /* empty where there is none */
	enum metric_id id;	 /* METRIC_COUNT in SCOPE_KERNEL */
	enum metric_kind kind;
	enum metric_scope scope;
	unsigned flags;
	enum link_error link_error;
};

extern const struct metric metrics[METRIC_COUNT];

/* On Ethernet, drivers fill InfiniBand's error files with other things. */
static inline enum link_error link_error_on(const struct metric *metric, bool is_ethernet)
{
	return is_ethernet ? NO_LINK_ERROR : metric->link_error;
}

/* The metrics that exist once for each direction of traffic. */
#define DIRECTIONS 2
extern const struct direction {
	const char *name;
	enum metric_id bytes, pkts, percent, peak_bps, exclusive_bytes, shared_bytes;
} directions[DIRECTIONS];

/* The counters of distress, whose rises every group on a device gets. */
#define DISTRESS_SIGNS 4
extern const struct distress_sign {
	const char *name;
	enum metric_id source; /* METRIC_COUNT for a counter under the kernel's name */
	enum metric_id of_group;
} distress_signs[DISTRESS_SIGNS];

/* A metric of that name in any scope, or NULL. */
const struct metric *metric_find(const char *name);
