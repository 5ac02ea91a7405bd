/* Counts one list of a device's objects by owner. */
#pragma once

#include "base/indexed_table.h"
#include "base/limits.h"
#include "collect/res/owner_id.h"
#include "kernel/resources.h"

/* One owner's objects of one kind. */
struct res_count {
	uint64_t key;
	enum resource_kind kind;
	owner_id owner;
	owner_id holder;    /* the owner of their PD or context, with which they go */
	bool holder_had_pd; /* at the time of this list */
	uint64_t objects, qps_rts, qps_error, mr_bytes;
	uint64_t pd_users; /* 0 for bare PDs, with which nothing can be sent or received */
	bool has_wqes;
	uint64_t sq_wqes, rq_wqes;
};

struct seen_ids {
	uint64_t key, bits; /* id / 64, and a bit for each id */
};

/* Set .kind; the rest starts as zeros. */
struct res_counter {
	enum resource_kind kind;
	TABLE(struct res_count) counts;
	struct res_count *last; /* objects of one owner tend to come together */
	TABLE(struct seen_ids) seen;
	size_t objects;
};

/* Finds or adds a count. NULL when out of memory. */
struct res_count *res_counter_get(struct res_counter *counter, owner_id owner, owner_id holder);
/* Returns 1 for a new object, 0 for one that came before, -E2BIG past the limit, or -ENOMEM. */
int res_counter_add(struct res_counter *counter, const struct resource *resource, owner_id owner,
		    owner_id holder);
void res_counter_free(struct res_counter *counter);
