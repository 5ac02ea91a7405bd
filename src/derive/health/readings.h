/* Takes what a poll has read of an adapter into its record. */
#pragma once

#include "derive/health/records.h"

/* One poll's look at an adapter that is present. */
struct visit {
	const struct poll_state *poll;
	const struct subject *subject;
	uint64_t last_seen_ns; /* 0 for the first */
	bool is_registered_anew;
};

void record_readings(struct adapter_record *adapter, const struct visit *visit);
/* Takes the counters of the adapter as a whole, some of which go on when its device is gone. */
void record_device_counters(struct adapter_record *adapter, const struct entity *device,
			    struct arena *arena, const struct poll_state *poll);
