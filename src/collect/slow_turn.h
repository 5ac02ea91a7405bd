/*
 * When a port's slow readings are due: on its first poll, and then once in each slow interval.
 * Ports get different polls for that, so that they do not all take the RTNL lock in one.
 */
#pragma once

#include "base/clock.h"
#include "config/config.h"

/* All zeros is a port that has not had a turn. */
struct slow_turn {
	uint64_t number; /* of the latest turn */
	uint64_t due_ns;
	bool is_now; /* this poll is that turn */
};

/* Makes this poll a turn, and leaves the next one where it was. */
static inline void slow_turn_insert(struct slow_turn *turn)
{
	turn->number++;
	turn->is_now = true;
}

/* Call it once a poll. @place counts the ports that had their first turn before this one. */
static inline void slow_turn_advance(struct slow_turn *turn, const struct config *config,
				     uint64_t place, uint64_t now_ns)
{
	uint64_t polls = (config->slow_interval_ns - 1) / config->interval_ns + 1;

	turn->is_now = now_ns >= turn->due_ns;
	if (!turn->is_now)
		return;
	/* Turns are due halfway between two polls, so that a poll's jitter cannot move them. */
	if (turn->number++)
		turn->due_ns = next_tick_ns(turn->due_ns, config->slow_interval_ns, now_ns);
	else
		turn->due_ns = now_ns + (polls - place % polls) * config->interval_ns -
			       config->interval_ns / 2;
}
