/*
 * A retry storm is a run of rises in a device's counter of exceeded retries. The QP collector dumps
 * once for each storm and the alert reports that dump, so both follow storms with this one
 * function.
 */
#pragma once

#include "collect/batch.h"

#define STORM_CALM_NS (60 * SECOND_NS)
/* The highest retry count, and the one that MPI libraries and NCCL ask for. */
#define TIMEOUTS_TO_GIVE_UP 7

/* All zeros is calm. */
struct retry_storm {
	uint64_t rise, last_rise_ns;
	uint64_t failed_ns; /* when the rise became large enough for a QP to have given up, or 0 */
};

/* The counter of QPs that gave up, else the nearest that the driver has, else NULL. */
static inline const struct reading *retries_counter(const struct entity *entity)
{
	const struct reading *exceeded = entity_reading(entity, RETRIES_EXCEEDED);

	/* A representor counts for a virtual function, whose owners are not this device's. */
	if (entity_has_role(entity, ROLE_REPRESENTOR))
		return NULL;
	return exceeded ? exceeded : entity_reading(entity, TIMEOUTS);
}

/*
 * Takes each read of such a @counter. A storm ends when a read finds it still after a calm minute.
 */
static inline void retry_storm_follow(struct retry_storm *storm, const struct reading *counter,
				      uint64_t rise, uint64_t time_ns)
{
	uint64_t enough = counter->metric == &metrics[TIMEOUTS] ? TIMEOUTS_TO_GIVE_UP : 1;

	if (rise)
		storm->last_rise_ns = time_ns;
	else if (time_ns >= storm->last_rise_ns + STORM_CALM_NS)
		*storm = (struct retry_storm){ 0 };
	storm->rise += rise;
	if (!storm->failed_ns && storm->rise >= enough)
		storm->failed_ns = time_ns;
}
