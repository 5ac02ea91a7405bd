/* With --since: was the network at fault in that period, and if so, was it this node? */
#pragma once

#include "derive/health/records.h"

/* Does that make a port a victim? A busy fabric loses a few on every node. NAN is unknown. */
static inline bool blame_lost_a_share(double lost_pkts, double pkts)
{
	return lost_pkts >= 100 && !(lost_pkts < pkts / 1e4);
}

/*
 * Sets the snapshot's blame, and clears .harms_jobs of the findings on ports that the job did not
 * need. Call it after derive_health(), while the snapshot has all its readings.
 */
void derive_blame(struct snapshot *snapshot, const struct config *config,
		  const struct records *records);
