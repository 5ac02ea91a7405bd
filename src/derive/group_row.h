/* The readings of one group, in total or on one device. Gauges start afresh; counters go on. */
#pragma once

#include "snapshot.h"

/* What a device or a QP counter set counted for a group. */
struct delta {
	const struct metric *metric;
	uint64_t amount;
	uint64_t initial; /* from before the first read: it may start a total, but is no rise */
	uint64_t time_ns; /* when it was read */
	double rate;	  /* since the read before; 0 or NAN if there is none */
};

/* Starts as zeros. */
struct group_row {
	uint64_t key; /* a hash of the device's name */
	char device[KERNEL_DEVICE_NAME_SIZE];
	VEC(struct row_counter) counters;
	uint64_t sent[(METRIC_COUNT + 63) / 64]; /* a bit for each gauge that was ever reported */

	/* In this poll. */
	struct entity entity; /* gathers the gauges */
	bool is_present;
	bool bytes_lag, qp_counters_lag; /* some device's have not come, so the total is behind */
};

void row_begin(struct group_row *row, struct arena *arena);
/* Finds or adds a counter. When memory is short it marks the arena as failed. */
struct row_counter *row_counter(struct group_row *row, const struct metric *metric);
void row_credit(struct row_counter *counter, const struct delta *delta);
/* Adds the row's entity to the snapshot. A row that is no longer present gives its final zeros. */
struct entity *row_report(struct group_row *row, struct snapshot *snapshot, enum entity_kind kind);
void row_free(struct group_row *row);
