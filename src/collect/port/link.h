/* A port's state, speed and netdev, read afresh on every poll because links retrain. */
#pragma once

#include "collect/port/dev_reader.h"

#define LINK_UNKNOWN UINT32_MAX

struct link {
	uint32_t port;
	uint32_t state, phys_state, lid; /* or LINK_UNKNOWN */
	uint64_t speed_bps;		 /* 0 unless the port is active */
	char layer[16];
	char netdev[NETDEV_NAME_SIZE];
	bool netdev_is_ours; /* netlink vouches that it is in our network namespace */
	bool has_link_downs; /* among the port's own counters */
	int state_error, rate_error;
};

/* Set .now.port; the rest starts as zeros. Close .rate_file at the end. */
struct link_reader {
	struct link now;
	struct kept_file rate_file;
	unsigned reads;
};

/* Reads what the selection needs into self->now; with @is_new also what does not change. */
void link_read(struct link_reader *self, struct dev_reader *reader, bool is_new);

static inline bool link_is_ethernet(const struct link *link)
{
	return strcmp(link->layer, "Ethernet") == 0;
}
