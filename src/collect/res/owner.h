/*
 * Finds the process behind an RDMA object. The kernel names a thread, and nobody once that thread
 * has left; the process is then the one that an earlier list saw, or that of the object's PD or
 * context, provided it still lives. Anything less certain is OWNER_UNKNOWN.
 */
#pragma once

#include "base/indexed_table.h"
#include "collect/collector.h"
#include "collect/res/owner_id.h"
#include "kernel/resources.h"

struct owned_object {
	uint64_t key;
	owner_id owner;
	uint32_t tid; /* the thread that led to the owner, or 0 if none did */
};

/* Sorted by key once complete. */
NAMED_VEC(owned_objects, struct owned_object);

/* Lasts for one run. */
struct owner_finder {
	const struct input *in;
	struct batch *out;
	uint64_t began_ticks;
	TABLE(struct owned_object) threads; /* by their id */
	int proc;
};

/* Call this before listing: a thread that starts later only has the id of one in the list. */
struct owner_finder owner_finder_begin(const struct input *in, struct batch *out);
/* Also notes a fault if /proc could not be used. */
void owner_finder_end(struct owner_finder *finder);

/* @earlier is the object in an earlier list, and @parent its PD or context. Both may be NULL. */
struct owned_object owner_find(struct owner_finder *finder, const struct resource *resource,
			       const struct owned_object *earlier,
			       const struct owned_object *parent);

static inline const struct owned_object *parent_among(const struct owned_objects *parents,
						      const struct resource *resource)
{
	return resource->has & HAS_PARENT ? find_keyed(parents, resource->parent) : NULL;
}
