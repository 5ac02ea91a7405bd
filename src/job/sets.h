/*
 * Follows a device's counter sets, which exist where the administrator has them bound by pid. Sets
 * die and their ids return, so what is reported is each owner's gain since the last poll.
 */
#pragma once

#include "job/attribution.h"
#include "job/counters.h"
#include "job/discovery.h"

struct gain {
	owner_id owner;
	const struct metric *metric;
	uint64_t amount;
	bool is_history; /* from before we first looked, and so no rise of this interval */
};

struct gains {
	struct gain *at;
	size_t count, room;
};

struct set_list {
	VEC(struct set) all;
	struct map by_id; /* to the position in .all, from 1 */
	struct arena arena;
};

/* Set .counters.env and .counters.purpose; the rest starts as zeros. */
struct sets {
	struct counters counters;
	struct set_list last;
	bool has_looked;
};

struct sets_request {
	struct netlink *socket;
	const struct device_id *device;
	struct attribution *attribution;
	/* The owners that the report will know of. The gains of others wait until it does. */
	bool (*is_reported)(const void *context, owner_id owner);
	const void *context;
};

/* Appends to @gains. A failure changes nothing, so the next call makes up for it. */
int sets_read(struct sets *sets, const struct sets_request *request, struct gains *gains);
void sets_free(struct sets *sets);
