/*
 * Makes a snapshot of a poll's batches. All of derive/ is a function of those and of what it kept
 * from earlier polls: it has no I/O, no clock and no thread.
 */
#pragma once

#include "derive/alerts/retries.h"
#include "derive/health/finding_gauges.h"
#include "derive/health/verdict.h"
#include "derive/owners/groups.h"

/* All zeros is the state before the first poll. */
struct derive_state {
	struct rates rates;
	struct groups groups[GROUPING_COUNT];
	struct retry_watches retries;
	struct records records;
	struct shown_findings shown_findings;
	int64_t utc_offset_s; /* of the local time in findings; the owner sets it */
	struct alerts alerts;
	struct handover handover; /* for --since */
	uint64_t time_ns;	  /* of the last snapshot, on the monotonic clock */
};

/*
 * Replaces what @snapshot holds. @to_epoch_ns turns a monotonic time into one since the epoch.
 * Returns 0, or -ENOMEM if the snapshot is incomplete and must be dropped.
 */
int derive(struct derive_state *state, const struct poll_state *poll, uint64_t to_epoch_ns,
	   struct snapshot *snapshot);
void derive_free(struct derive_state *state);
