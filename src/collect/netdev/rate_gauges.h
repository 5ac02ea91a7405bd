/*
 * The gauges that are the rate of a netdev's statistic: time in pause, and the bit error rate. A
 * single run has only one read, so with --since it hands on the totals behind them, as counters
 * that no report shows.
 */
#pragma once

#include "snapshot.h"

/* Raises @gauge to what one statistic's rise a second comes to. The port's speed must be there. */
void rate_gauge_raise(struct entity *port, enum metric_id gauge, double rate);
/* Adds the total of one netdev's statistic behind @gauge. Each priority has its own. */
void rate_gauge_add_total(struct entity *port, enum metric_id gauge, const char *netdev,
			  const char *statistic, struct reading total);
/* Adds the gauges for the period since the last run, from the rates of those totals. */
void rate_gauges_report(struct entity *port);
