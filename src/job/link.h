/* A port's state, speed and netdev, read afresh on every poll because links retrain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"
#include "source/file.h"

struct link {
	bool has_state, has_phys_state, has_lid;
	uint32_t state, phys_state, lid;
	uint64_t speed_bps; /* 0 unless the port is active */
	char layer[16];
	char netdev[NETDEV_NAME_SIZE];
	bool netdev_is_ours; /* netlink vouches that it is in our network namespace */
	int state_error, rate_error;

	/* The worker's own. */
	struct kept_file state_file, phys_state_file, rate_file;
	unsigned reads;
};

struct adapter;
struct port;

/* Reads what the selection needs into port->link. Fails only for a shortage. */
int link_read(struct adapter *adapter, struct port *port);
void link_close(struct link *link);
bool link_is_ethernet(const struct link *link);
bool link_is_up(const struct link *link);
