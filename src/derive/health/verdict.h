/* Asks every rule about every adapter and port, for findings, gauges and notifications. */
#pragma once

#include "derive/health/likes.h"

/* All zeros is a start without a past. */
struct health_state {
	struct records records;
	struct likes_table all_likes;
	struct told host_told;
	int64_t utc_offset_s; /* of the local time, in which findings are worded; the owner sets it
			       */
};

/* Call it while the snapshot still has the readings that are not selected. */
void derive_health(struct snapshot *snapshot, const struct poll_state *poll,
		   const struct usage *usage, struct entity *host, uint64_t to_epoch_ns,
		   struct health_state *state);
void health_free(struct health_state *state);
