/* Gives counters their rates, and keeps each series free of jumps that are no traffic. */
#pragma once

#include "base/indexed_table.h"
#include "snapshot.h"

/* Which adapter a reading is of. The host's have zeros. */
struct counted_on {
	uint64_t registration; /* the device's key */
	uint64_t identity;     /* outlives the registration; 0 if it is not known */
};

/* The counters that one collector reports under one name. */
struct prev_series {
	uint64_t key;
	uint64_t updates, poll; /* how often it was reported, and when last */
	VEC(struct prev_counter) counters;
};

/* All zeros is the state before the first poll. */
struct rates {
	TABLE(struct prev_series) series;
	uint64_t poll;
	uint64_t poll_began_ns; /* the time of a total that stands */
};

/*
 * Compares the counters among @readings with those of the last call for this @key. A counter has a
 * rate if that call had it too, and it has not fallen: a wrap, a reset and a driver's step back
 * look alike. Returns 0 or -ENOMEM.
 */
int rates_apply(struct rates *rates, uint64_t key, struct counted_on source,
		struct reading *readings, size_t count);
/* Call it after each poll. It forgets the series that have ended, once they are many. */
void rates_end_poll(struct rates *rates);
void rates_free(struct rates *rates);
