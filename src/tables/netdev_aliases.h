/* Which of a netdev's ethtool statistics feed each metric. Rows match on names alone. */
#pragma once

#include <stdbool.h>

#include "tables/metrics.h"

/*
 * A counter is the sum of its statistics. A gauge is the highest rate among its statistics, which
 * count microseconds. N stands for a priority, 0 to 7.
 */
struct netdev_alias {
	const char *drivers; /* for the reader and docs/vendors.md; never matched */
	const char *metric, *statistic;
};

extern const struct netdev_alias netdev_aliases[];
extern const size_t netdev_alias_count;

/* A virtual function in a guest lists mlx5's port statistics, but leaves this and all others 0. */
#define PROOF_OF_PORT_STATISTICS "tx_packets_phy"

/* The metric to which @row adds this statistic, or NULL if the row is about another. */
const struct metric *netdev_alias_match(const struct netdev_alias *row, const char *statistic);
/* Does any row feed this metric? */
bool netdev_alias_feeds(const struct metric *metric);
