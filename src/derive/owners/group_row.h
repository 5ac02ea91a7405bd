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

/* What a poll has shown of a group's packets. Of its devices' answers, the highest stands. */
enum activity {
	ACTIVITY_NONE, /* it is on no device that it could use */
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
	bool bytes_lag, qp_counters_lag; /* some device's have not come, so the total is behind */
	enum activity activity;
	bool has_psn_gap; /* it has moved packets that could not be counted */
	bool has_new_share, has_unknown_share;
	double packet_rate, device_packet_rate; /* its own, and that of its devices */
};

/* It has left, but the bytes of its last interval are yet to come, and its last report waits. */
static inline bool row_is_owed(const struct group_row *row)
{
	return !row->is_present && row->bytes_lag;
}

/* Is it there, or is this the poll of its last report? */
static inline bool row_is_due(const struct group_row *row)
{
	return row->is_present || (row->still_since_ns && !row_is_owed(row));
}

void row_begin(struct group_row *row, struct arena *arena);
/* Finds or adds a counter. When memory is short it marks the arena as failed. */
struct row_counter *row_counter(struct group_row *row, const struct metric *metric);
void row_credit(struct row_counter *counter, const struct delta *delta);
/* Adds the row's entity to the snapshot. One that has left gives its last bytes, and zeros. */
struct entity *row_report(struct group_row *row, struct snapshot *snapshot, enum entity_kind kind);
void row_free(struct group_row *row);
