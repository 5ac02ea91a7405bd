/* With --since: was the network at fault in that period, and if so, was it this node? */
#pragma once

#include "collect/res/retry_storm.h"
#include "derive/health/records.h"

/* Where only timeouts are counted, a day's stray ones add up, so a request must have failed too. */
#define FAILED_REQUESTS "req_cqe_error"

/* Takes a port's rises, of which NAN is unknown. rdmacompare judges by this and the next too. */
static inline bool blame_gave_up(double retries_exceeded, double timeouts, double failed_requests)
{
	return isnan(retries_exceeded) ? timeouts >= TIMEOUTS_TO_GIVE_UP && failed_requests > 0
				       : retries_exceeded > 0;
}

/* Do its lost packets make a port a victim? A busy fabric loses a few on every node. */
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
