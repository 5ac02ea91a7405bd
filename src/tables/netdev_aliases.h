/* Which of a netdev's ethtool statistics feed each metric. Rows match on names alone. */
#pragma once

#include <stdbool.h>

#include "tables/metrics.h"

enum netdev_alias_flag {
	/*
	 * A small request of ethtool's netlink gives the same count. Only a driver whose full
	 * statistics are costly has such rows: the others are read whole on each poll.
	 */
	ALIAS_SMALL = 1,
	ALIAS_FALLBACK = 2, /* used only if the netdev has no other statistic for the metric */
};

/*
 * A counter is the sum of its statistics. A gauge follows from the highest rate among them, except
 * that pfc_priorities has a bit for each that is there. N stands for a priority, 0 to 7.
 */
struct netdev_alias {
	const char *drivers; /* for the reader and docs/vendors.md; never matched */
	const char *metric, *statistic;
	unsigned flags;
};

extern const struct netdev_alias netdev_aliases[];
extern const size_t netdev_alias_count;

/* A virtual function in a guest lists mlx5's port statistics, but leaves this and all others 0. */
#define PROOF_OF_PORT_STATISTICS "tx_packets_phy"

/* The metric to which @row adds this statistic, or NULL. Sets its *priority, or -1. */
const struct metric *netdev_alias_match(const struct netdev_alias *row, const char *statistic,
					int *priority);
/* Does any row feed this metric? */
bool netdev_alias_feeds(const struct metric *metric);
