/*
 * The ports of a card in switchdev mode. It has one for every virtual function that the firmware
 * allows, so this finds those that are in use without asking each of them on every poll.
 */
#pragma once

#include "collect/port/dev_reader.h"
#include "tables/states.h"

struct vport {
	uint32_t number;
	enum port_role role;	       /* ROLE_NONE while it is unused */
	char netdev[NETDEV_NAME_SIZE]; /* as netlink names it */
};

/* All zeros is a card that has not been looked at. */
struct switchdev {
	VEC(struct vport) vports; /* the selected ones, in order */
	uint64_t netdevs_hash;	  /* of the function's netdevs, which follow the ports' use */
	bool must_settle;	  /* a netdev appears just before it is given to its port */
	size_t next_probe;
	uint64_t next_probe_ns;
	char uplink_netdev[NETDEV_NAME_SIZE]; /* as sysfs shows it */
};

/* Starts afresh with these ports. */
void switchdev_scan(struct switchdev *self, struct dev_reader *reader, const struct keys *ports);
/* Call it on every later run. Returns true if a role may have changed. */
bool switchdev_update(struct switchdev *self, struct dev_reader *reader);
/* The port that reports the function's standard counters, or NULL if it is not selected. */
const struct vport *switchdev_last_uplink(const struct switchdev *self, struct dev_reader *reader);
