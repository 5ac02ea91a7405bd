/* Judges every adapter and port, for the findings, the `health` gauges and the node's verdict. */
#pragma once

#include "derive/health/judgement.h"

/* All zeros is a start without a past. */
struct health_state {
	struct records records;
	struct comparisons comparisons;
	int64_t utc_offset_s; /* of the local time in findings; the owner sets it */
};

/* Call it while the snapshot still has the readings that are not selected. */
void derive_health(struct snapshot *snapshot, const struct poll_state *poll,
		   const struct usage *usage, struct entity *host, uint64_t to_epoch_ns,
		   struct health_state *state, struct alerts *alerts);
void health_free(struct health_state *state);
