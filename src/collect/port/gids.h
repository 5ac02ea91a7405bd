/* The collector of where each RoCE port's routable address stands in its GID table. */
#pragma once

#include "collect/collector.h"

struct port_gid {
	uint64_t port;
	bool is_routable, is_ipv4; /* the port has such a RoCE v2 address, at .index */
	uint32_t index;
};

struct gids_batch {
	struct batch batch;
	VEC(struct port_gid) ports; /* the Ethernet ports whose table could be read, in order */
};

extern const struct collector gids_collector;
