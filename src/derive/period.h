/* What a single run hands on to the next, and the rises of the counters between the two. */
#pragma once

#include "base/indexed_table.h"
#include "collect/poll_state.h"

#define BOOT_ID_SIZE 40

struct since_counter {
	uint64_t key; /* of the registration, the adapter, the port and the counter's name */
	uint64_t total, origin, time_ns;
};

/* One run's. All zeros is none. The health rules' records are handed on beside it. */
struct since {
	char boot_id[BOOT_ID_SIZE]; /* monotonic times mean something only within one boot */
	uint64_t time_ns, epoch_ns; /* of its report, on the monotonic clock and since the epoch */
	uint64_t judged_ns;	    /* see struct records */
	char expect[MESSAGE_SIZE];  /* its Expect, such as "8x400G,1", for the runs that inherit */
	TABLE(struct since_counter) counters;
	struct stuck_runs stuck;
};

struct handover {
	struct since from, to;
};

/*
 * Gives the counters of a device or one of its ports their rises and mean rates since ->from, and
 * adds them to ->to. A counter has no rise if it has fallen, or its device was registered anew.
 */
void since_compare(struct handover *handover, const struct subject *subject,
		   const struct entity *device, struct entity *entity);
/* Notes the time of a finished snapshot, and tells it which period it covers. */
void since_set_times(struct handover *handover, struct snapshot *snapshot, uint64_t monotonic_ns);
void since_free(struct since *since);
