/* Runs one collector for one subject on the pool, and puts its batch in the mailbox. */
#pragma once

#include <stdalign.h>

#include "collect/collector.h"
#include "sched/mailbox.h"
#include "sched/pool.h"

/* What tasks share. The last thread to end frees it. */
struct shared {
	struct env env;
	struct mailbox mailbox;
	atomic_bool ran_out; /* of memory or descriptors, since the last report */
};

struct collector_task {
	struct task task;
	const struct collector *collector;
	struct shared *shared;
	struct input input; /* the caller's while the task is idle; it holds its batches */
	uint64_t poll;	    /* the caller's: in which it was last started */
	alignas(max_align_t) char state[];
};

/* NULL when memory is short. pool_retire() frees it. */
struct collector_task *task_new(const struct collector *collector, struct shared *shared,
				uint64_t subject);
