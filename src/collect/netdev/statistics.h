/*
 * The ethtool statistics of one netdev that feed our metrics. On mlx5 a read of their values is 39
 * firmware commands under the RTNL lock, and a read of their names four, so the names are kept.
 */
#pragma once

#include "collect/collector.h"
#include "kernel/ethtool.h"

struct statistic {
	const struct metric *metric; /* NULL for PROOF_OF_PORT_STATISTICS */
	uint32_t index;		     /* in the netdev's reply */
	char name[sizeof(ethtool_name) + 1];
	bool is_per_priority;
	uint64_t value;
	double rate; /* since the read before; NAN if there is none */
};

/* It lives in a batch, from which the next run takes it. */
struct statistics {
	uint64_t netdev_hash;
	uint32_t count;	  /* of all that the netdev has */
	uint64_t read_ns; /* 0 for never */
	VEC(struct statistic) used;
};

/* A copy of @last, which may be NULL, in @out. */
struct statistics statistics_copy(const struct statistics *last, const char *netdev,
				  struct batch *out);
/* Finds the statistics that we use, which can change places. Both return 0 or a negative errno. */
int statistics_name(struct statistics *self, const char *netdev, struct batch *out);
/* Reads their values. -EAGAIN says that they changed places meanwhile. */
int statistics_read(struct statistics *self, const char *netdev, struct batch *out);
/* False where they are zeros that the driver never fills. */
bool statistics_are_counted(const struct statistics *self);
