/*
 * Finds the process behind an RDMA object. The kernel names a thread, and nobody once that thread
 * has left; the process is then the one that earlier dumps saw, or that of the object's PD or
 * context, provided it still lives. Anything less certain is OWNER_UNKNOWN.
 */
#pragma once

#include "source/resources.h"
#include "worker/env.h"

/* A pid together with its start time, so that a reused pid is another owner. Never 0. */
typedef uint64_t owner_id;

#define OWNER_PID_BITS 22
#define OWNER_UNKNOWN ((owner_id)1 << OWNER_PID_BITS)
#define OWNER_KERNEL ((owner_id)2 << OWNER_PID_BITS)

static inline owner_id owner_of(uint32_t pid, uint64_t start_ticks)
{
	return start_ticks << OWNER_PID_BITS | pid;
}

/* 0 for the two that are no process. */
static inline uint32_t owner_pid(owner_id owner)
{
	return (uint32_t)(owner & ((1U << OWNER_PID_BITS) - 1));
}

/* One device's. Set .env; the rest starts as zeros. */
struct attribution {
	struct env *env;
	struct map known[RES_QP + 1]; /* object to owner, from the last complete list of its kind */
	struct map learned;	      /* the same, for the list under way */

	/* Between attribution_begin() and attribution_end(). */
	uint64_t began_ticks;
	struct map threads; /* to their owner */
	bool tried_proc;
	int proc;

	int proc_error; /* why no thread could be looked up when one last had to be */
};

/* Call before asking the kernel: a thread that started later is not the one it named. */
void attribution_begin(struct attribution *attribution);
/* Fails only for a shortage. */
int attribution_find(struct attribution *attribution, const struct resource *resource,
		     owner_id *out);
/* The same, and remembers it if attribution_finish_list() is then told that the list is whole. */
int attribution_learn(struct attribution *attribution, const struct resource *resource,
		      owner_id *out);
void attribution_finish_list(struct attribution *attribution, enum resource_kind kind,
			     bool complete);
void attribution_end(struct attribution *attribution);
void attribution_free(struct attribution *attribution);
