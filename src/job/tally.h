/* Counts one list of a device's objects by owner. */
#pragma once

#include "job/attribution.h"

#define HELD(id) ((id)-GROUP_QP)

struct holding {
	owner_id owner;
	unsigned known;		    /* a bit for each count that has a value */
	uint64_t count[HELD_COUNT]; /* by HELD() of the metric */
};

struct listed_qp {
	struct resource resource;
	owner_id owner;
};

/* All zeros is an empty one. */
struct tally {
	VEC(struct holding) holdings;
	struct map by_owner; /* to the position in .holdings, from 1 */
	struct map seen;     /* id / 64 to a bit for each id */
	size_t objects;
};

/* The counts that a complete list of this kind gives for every owner, be it 0. */
unsigned tally_gives(enum resource_kind kind);
/* Returns 1 for a new object, 0 for one that came before, -E2BIG past the limit, or -ENOMEM. */
int tally_add(struct tally *tally, const struct resource *resource, owner_id owner);
void tally_free(struct tally *tally);
