/*
 * -f trace. Two monitors run side by side, each on a thread of its own: one reads the traffic on
 * every tick, the other all that gives it context, once a second. So no slow reading delays a tick,
 * and no hung one keeps the trace from being closed.
 */
#pragma once

#include <signal.h>

#include "args.h"

/* Streams the trace; its threads run until the exit. On failure says why, and returns false. */
bool record_trace(struct args *args, const volatile sig_atomic_t *stop);
