/*
 * Tells a run that only waits for the host's RTNL lock from one that hangs in its driver. Some
 * drivers take that lock for each port query, so whoever holds it would make them look dead.
 */
#pragma once

#include "collect/poll_state.h"

/* Looks at where a run of @result sleeps that is taking long. @thread is its id, or an owner_id. */
void rtnl_wait_watch(struct result *result, uint64_t thread, uint64_t now,
		     const struct config *config);
/*
 * At the end of a poll. An adapter that hangs in one run may itself hold the lock against others.
 */
void rtnl_wait_settle(struct subject *device);
