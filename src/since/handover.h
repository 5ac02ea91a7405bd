/* Takes over from an earlier single run, and hands on to the next. monitor.h has the contracts. */
#pragma once

#include "derive/derive.h"
#include "sched/sched.h"

int handover_take(const char *text, struct sched *sched, struct derive_state *derived);
char *handover_give(const struct sched *sched, struct derive_state *derived);
