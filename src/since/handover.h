/*
 * Takes over from an earlier single run, and hands on to the next; monitor.h has the contracts.
 * A thread that the kernel holds outlives its process, so a later run can see that it is still
 * there, and leave its source alone rather than get stuck too.
 */
#pragma once

#include "derive/derive.h"
#include "sched/sched.h"

int handover_take(const char *text, struct sched *sched, struct derive_state *derived);
int handover_inherit(const char *text, struct sched *sched, struct derive_state *derived);
char *handover_give(const struct sched *sched, struct derive_state *derived);
