/*
 * The ethtool statistics of one netdev that feed our metrics. On mlx5 a read of their values is 39
 * firmware commands under the RTNL lock, and a read of their names four. So there the values stand
 * while they do not move, and small requests give the few that move all the time.
 */
#pragma once

#include "collect/port/link.h"
#include "kernel/ethtool.h"
#include "tables/netdev_aliases.h"

/* In place of an index, for what only a small request gives. */
#define NOT_LISTED UINT32_MAX

struct statistic {
	const struct metric *metric; /* NULL for PROOF_OF_PORT_STATISTICS */
	uint32_t index;		     /* in the netdev's reply */
	char name[sizeof(ethtool_name) + 1];
	int priority;		      /* the PFC priority that it counts, or -1 */
	unsigned flags;		      /* of its row in netdev_aliases[] */
	bool has_answered;	      /* a small request for it, ever */
	uint64_t value, listed_value; /* the latest; and that of the last read of all */
	uint64_t read_ns;	      /* 0 while it has no value */
	uint64_t moved_ns;	      /* 0 for never */

	/* For a gauge: the rate over its last window, or NAN; and where the next window begins. */
	double rate;
	uint64_t from_value, from_ns;
};

/* One netdev's, kept in a batch for the next run. */
struct statistics {
	uint64_t netdev_hash;
	uint32_t count;	 /* of all that the netdev has */
	uint64_t reads;	 /* of all the values, since the link or the names changed */
	bool has_paused; /* since the last of those */
	uint64_t uncorrected_blocks;
	VEC(struct statistic) used;
};

/* One netdev in one run. */
struct statistics_reader {
	const struct input *in;
	struct batch *out;
	const struct link *link;
	const char *netdev;
	bool is_due;	    /* everything is to be read */
	bool has_retrained; /* since the last run, or may have */
};

/* Is @metric selected, and not counted by the RDMA port itself? */
static inline bool statistic_is_needed(const struct config *config, const struct link *link,
				       const struct metric *metric)
{
	return metric && config->wanted[metric->id] && !link->has_source[metric->id];
}

/*
 * Fills @self from @last, which may be NULL, and reads what may have changed. Returns 0 or a
 * negative errno; -EAGAIN says that the statistics keep changing places.
 */
int statistics_update(struct statistics *self, const struct statistics *last,
		      const struct statistics_reader *reader);
/* False where they are zeros that the driver never fills. */
bool statistics_are_counted(const struct statistics *self);
