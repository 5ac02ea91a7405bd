/*
 * The notification for a group that nears its memlock limit. A threshold in collectd cannot do
 * this quietly: it sends an OKAY for the first value of every new job.
 */
#pragma once

#include "derive/alerts/alerts.h"

/* The snapshot must have its groups. */
void derive_memlock(struct snapshot *snapshot, const struct config *config, struct alerts *alerts);
