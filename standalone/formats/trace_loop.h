/*
 * -f trace. Two monitors run side by side, each on a thread of its own: one reads the traffic on
 * every tick, the other all that gives it context, once a second. So no slow reading delays a tick,
 * and no hung one keeps the trace from being closed.
 */
#pragma once

#include <signal.h>

#include "snapshot.h"

/* Each turns a config with the user's options into that monitor's, and finishes it. */
int record_choose_ticks(struct config *config);
int record_choose_context(struct config *config);

struct recording {
	struct config *ticks, *context; /* record() takes what they own */
	size_t count;			/* of ticks; SIZE_MAX is until stopped */
	const char *host;
	const char *path; /* NULL for stdout */
	const volatile sig_atomic_t *stop;
	bool is_stuck; /* set if threads were left behind */
};

/* Streams the trace. Returns false if it failed, having said why. */
bool record(struct recording *recording);
