/*
 * A port's time in pause is a rate between two reads, and a single run has only one. With --since
 * it hands on the microseconds behind that gauge, as a counter that no report shows.
 */
#pragma once

#include "snapshot.h"

/* Adds a priority's total behind @gauge. Of several, the one that was paused longest is kept. */
void paused_time_add(struct entity *port, enum metric_id gauge, struct reading microseconds);
/* Adds the gauges for those that have got a rate. */
void paused_time_report(struct entity *port);
