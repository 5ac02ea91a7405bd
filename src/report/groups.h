/*
 * Sums the owners by one grouping, so that the groups always add up to each device's lists. It
 * remembers which groups are shown, their counters, and who is owed a final 0.
 */
#pragma once

#include "report/scene.h"

/* All zeros is a grouping without a past. */
struct groups {
	VEC(struct group) all;
	struct map by_key, by_owner; /* to the position in .all, from 1 */
	uint64_t last_serial;
};

void report_groups(struct report *report, struct scene *scene, enum grouping grouping,
		   struct groups *groups);
void groups_free(struct groups *groups);
