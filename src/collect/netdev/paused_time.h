/*
 * A port's time in pause is a rate between two reads, and a single run has only one. With --since
 * it hands on the microseconds behind that gauge, as counters that no report shows.
 */
#pragma once

#include "snapshot.h"

/* Adds the total of one netdev's statistic behind @gauge. Each priority has its own. */
void paused_time_add(struct entity *port, enum metric_id gauge, const char *netdev,
		     const char *statistic, struct reading microseconds);
/* Adds the gauges, each for the priority that was paused longest since the last run. */
void paused_time_report(struct entity *port);
