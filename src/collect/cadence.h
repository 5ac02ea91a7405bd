/*
 * How often a source is read. A collector declares its cadence, and sched/ keeps it. Between two
 * reads, the last batch's readings and labels stand in every snapshot.
 */
#pragma once

#include "base/clock.h"
#include "config/config.h"

enum cadence {
	CADENCE_POLL,
	CADENCE_BRISK,	/* every 10 s, or SlowInterval if shorter: for what costs no command */
	CADENCE_SLOW,	/* every SlowInterval */
	CADENCE_SELDOM, /* every five of those, unless SlowInterval is a single poll */
	CADENCE_ONCE,
};

/* The time from one read to the next; 0 for every poll. */
static inline uint64_t cadence_ns(const struct config *config, enum cadence cadence)
{
	const uint64_t periods_ns[] = {
		[CADENCE_BRISK] = MIN(10 * SECOND_NS, config->slow_interval_ns),
		[CADENCE_SLOW] = config->slow_interval_ns,
		[CADENCE_SELDOM] = config->slow_interval_ns > config->interval_ns
					   ? 5 * config->slow_interval_ns
					   : 0,
		[CADENCE_ONCE] = UINT64_MAX / 4,
	};

	return periods_ns[cadence];
}
