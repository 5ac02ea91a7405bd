/*
 * The notification for a group that nears its memlock limit. A threshold in collectd cannot do
 * this quietly: it sends an OKAY for the first value of every new job.
 */
#pragma once

#include "base/indexed_table.h"
#include "config/config.h"
#include "snapshot.h"

/* The groups that have been warned of. All zeros is none. */
struct memlock_alerts {
	TABLE(struct memlock_alert) open;
};

/* The snapshot must have its groups. */
void derive_memlock(struct snapshot *snapshot, const struct config *config,
		    struct memlock_alerts *alerts);
void memlock_alerts_free(struct memlock_alerts *alerts);
