/* The one loop over the table of collectors: starts each when it may run, takes the batches. */
#pragma once

#include "collect/poll_state.h"
#include "sched/task.h"

struct sched {
	struct pool *pool;
	struct shared *shared;
	struct poll_state poll;
	uint64_t resumed_ns; /* when the whole process last stood still */
	bool is_one_shot;
	bool has_new_devices; /* a list has come that the subjects do not follow yet */
	bool is_busy;	      /* in the last step a task started, or waited for a thread */
};

/* Fills a zeroed @sched, and starts the workers. It may take what @config owns. */
int sched_init(struct sched *sched, struct config *config);
/* Brings sched->poll up to date. Returns 0, or -ENOMEM if it may lack some subjects. */
int sched_poll(struct sched *sched, bool is_one_shot);
/* Returns false if threads that are stuck in the kernel had to be left behind. */
bool sched_stop(struct sched *sched);
