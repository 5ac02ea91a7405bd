/* Time in nanoseconds. Schedules and rates use the monotonic clock, which never steps. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MS_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline double ns_to_seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static inline struct timespec ns_to_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / SECOND_NS),
				  .tv_nsec = (long)(ns % SECOND_NS) };
}

/* The first tick after @now on the grid of @tick. Missed ticks are skipped, never caught up. */
static inline uint64_t next_tick_ns(uint64_t tick, uint64_t period, uint64_t now)
{
	return now < tick ? tick + period : tick + ((now - tick) / period + 1) * period;
}
