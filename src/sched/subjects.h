/* Keeps the subjects of a poll in step with those that the latest batches list. */
#pragma once

#include "collect/poll_state.h"
#include "sched/pool.h"

/* Adds, renames and removes subjects of one kind. Returns 0 or -ENOMEM. */
int subjects_follow(struct poll_state *poll, enum subject_kind kind, struct pool *pool);
/* Retires every task, and frees every batch. */
void subjects_free(struct poll_state *poll, struct pool *pool);
