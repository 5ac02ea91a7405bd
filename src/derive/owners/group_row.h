/* The readings of one group, in total or on one device. Gauges start afresh; counters go on. */
#pragma once

#include "snapshot.h"

/* What a device or a QP counter set counted for a group. */
struct delta {
	const struct metric *metric;
	uint64_t amount;
	uint64_t initial;  /* counted before our first read: it can start a total, but is no rise */
	uint64_t time_ns;  /* when it was read */
	double rate;	   /* since the read before; 0 or NAN if there is none */
	bool is_saturated; /* the source is at its ceiling, so the amount is too low */
};

/* Has a group moved packets in this poll? Where its devices differ, the highest value counts. */
enum activity {
	ACTIVITY_NONE, /* the group has no objects that could move any */
	ACTIVITY_STILL,
	ACTIVITY_PENDING, /* a later poll will tell */
	ACTIVITY_UNKNOWN,
	ACTIVITY_MOVED,
};

/* Starts as zeros. */
struct group_row {
	uint64_t key; /* a hash of the device's name */
	char device[KERNEL_DEVICE_NAME_SIZE];
	VEC(struct row_counter) counters;
	uint64_t sent[(METRIC_COUNT + 63) / 64]; /* a bit for each gauge that was ever reported */
	uint64_t still_since_ns;		 /* 0 until it has been reported */

	/* In this poll. */
	struct entity entity; /* gathers the gauges */
	bool is_present;
	bool bytes_lag, qp_counters_lag; /* a device's counters are late, so the total is behind */
	enum activity activity;
	bool has_psn_gap; /* some of the group's packets could not be counted */
	bool has_new_share, has_unknown_share;
	double packet_rate, device_packet_rate; /* of the group, and of all its devices */
};

/* The group has left, but its last report waits for the bytes of its last interval. */
static inline bool row_is_owed(const struct group_row *row)
{
	return !row->is_present && row->bytes_lag;
}

/* Is the row reported in this poll, either as present or for the last time? */
static inline bool row_is_due(const struct group_row *row)
{
	return row->is_present || (row->still_since_ns && !row_is_owed(row));
}

void row_begin(struct group_row *row, struct arena *arena);
/* Finds or adds a counter. When memory is short it marks the arena as failed. */
struct row_counter *row_counter(struct group_row *row, const struct metric *metric);
void row_credit(struct row_counter *counter, const struct delta *delta);
/* Adds the row's entity to the snapshot. A group that has left gives its last bytes, and zeros. */
struct entity *row_report(struct group_row *row, struct snapshot *snapshot, enum entity_kind kind);
void row_free(struct group_row *row);
