/*
 * What one run of a collector found: entities, notes, and for what must be joined later, the rest
 * of a struct that starts with the batch. It owns all that it points to but metrics. Once published
 * it never changes, so other runs may read it while they hold a reference.
 */
#pragma once

#include <stdatomic.h>

#include "collect/device_id.h"
#include "snapshot.h"

struct batch {
	const struct collector *collector;
	uint64_t subject; /* its key */
	int status;	  /* what collect() returned */
	uint64_t started_ns, finished_ns;
	/* Until the next read. It starts as the cadence's; a run may change it. */
	uint64_t period_ns;
	uint64_t signature; /* changes with what later collectors depend on; theirs repeat it */

	struct entities entities; /* a device's or port's lack the device's name */
	VEC(struct note) notes;
	VEC(struct device_id) devices; /* the subjects that it found: devices or functions, */
	struct keys keys;	       /* or processes or users */

	struct batch *next;    /* on its way to the caller */
	struct batch *earlier; /* a sampler's batch before this one; the caller's to set */
	atomic_uint references;
	struct arena arena; /* if it failed, the batch is discarded */
};

/* A zeroed struct of at least @size bytes with one reference, or NULL when memory is short. */
struct batch *batch_new(size_t size);
/* Both accept NULL. */
const struct batch *batch_hold(const struct batch *batch);
void batch_release(const struct batch *batch);

/* Texts must last as long as the batch. */
void batch_add_note(struct batch *batch, enum note_kind kind, const char *text);
#define batch_note(batch, kind, ...)                                                               \
	batch_add_note(batch, kind, arena_printf(&(batch)->arena, __VA_ARGS__))
/* Adds an entity that needs no key: the host, or the device that is being read. */
struct entity *batch_entity(struct batch *batch, enum entity_kind kind);
/* Adds an entity that is known by a number, which is also its label @name. */
struct entity *batch_numbered(struct batch *batch, enum entity_kind kind, const char *name,
			      uint64_t number);

/*
 * The one rule for running out of memory or descriptors: pass each result through here, and the
 * batch is discarded if that was its cause. Returns @result.
 */
static inline int batch_check(struct batch *batch, int result)
{
	batch->arena.failed |= is_out_of_resources(result);
	return result;
}
