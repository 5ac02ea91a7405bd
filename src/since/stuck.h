/*
 * The runs that the kernel holds when a process ends. Their threads outlive it, so a later process
 * can see that they are still there, and leave those sources alone rather than get stuck too.
 */
#pragma once

#include "collect/poll_state.h"

/* Takes those of @earlier whose threads are still there. Returns 0 or -ENOMEM. */
int stuck_inherit(struct poll_state *poll, const struct stuck_runs *earlier);
/* Adds the inherited ones, and those that are under way now, to @out. Returns the same. */
int stuck_list(const struct poll_state *poll, struct stuck_runs *out);
