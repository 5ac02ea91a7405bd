/*
 * What like ports and like devices have in common. Like ports have the same board_id and driver,
 * PCI function number, port number and link layer.
 */
#pragma once

#include "derive/health/records.h"

struct likes {
	uint64_t key;
	unsigned count;
	unsigned up, routable, with_uverbs;
	uint64_t speed_bps; /* the only one that most of them can have, */
	unsigned at_speed;  /* and how many do */
};

/* All zeros is an empty one. */
struct likes_table {
	TABLE(struct likes) likes;
};

/* With a NULL @port, that of like devices. */
uint64_t like_key(const struct adapter_record *adapter, const struct port_record *port);
/* Counts afresh. @uverbs may be NULL. Returns 0 or -ENOMEM. */
int likes_count(struct likes_table *all_likes, const struct records *records,
		const struct uverbs_batch *uverbs);

/* Likes speak only when there are three or more, and most agree. */
static inline bool likes_agree(const struct likes *likes, unsigned votes)
{
	return likes->count >= 3 && 2 * votes > likes->count;
}
