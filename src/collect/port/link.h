/* A port's state, speed and netdev, which change when a link retrains. */
#pragma once

#include "collect/port/dev_reader.h"
#include "tables/states.h"

#define LINK_UNKNOWN UINT32_MAX

struct link {
	uint32_t port;
	enum port_role role;
	bool has_news; /* something has changed in this poll, so that nothing may stand */
	uint32_t state, phys_state, lid, sm_lid; /* or LINK_UNKNOWN */
	uint64_t speed_bps;	   /* 0 unless the port is active, or if its netdev is to tell */
	char mode[LINK_MODE_SIZE]; /* width and lane speed, such as "4X NDR"; or empty */
	char layer[16];
	char netdev[NETDEV_NAME_SIZE];
	bool netdev_is_ours;	       /* netlink vouches that it is in our network namespace */
	bool has_source[METRIC_COUNT]; /* for each common name, among the port's own counters */
	int state_error, rate_error;
};

/* Set .now.port and .now.role; the rest starts as zeros. Close .rate_file at the end. */
struct link_reader {
	struct link now;
	struct kept_file rate_file;
	unsigned rate_age;	/* in slow polls */
	bool is_rate_in_doubt;	/* the next slow poll reads it again */
	uint64_t carrier_downs; /* of its netdev, when last looked at */
	bool needs_state;	/* whatever is selected */
};

/* Reads what the selection needs into self->now; with @is_new also what does not change. */
void link_read(struct link_reader *self, struct dev_reader *reader, bool is_new, bool is_slow_poll);
/* A netdev that netlink names is in our network namespace, and the sysfs may be another's. */
bool link_netdev_is_in_sysfs(const struct link *link, const struct env *env, struct batch *out);
/*
 * Is an Ethernet port's netdev up, and has its carrier not fallen since the last call? This costs
 * no command and no lock.
 */
bool link_has_kept_carrier(struct link_reader *self, struct dev_reader *reader);
/* The rate costs as much as the state, so the last rate stands unless it @may_have_changed. */
void link_read_rate(struct link_reader *self, struct dev_reader *reader, bool may_have_changed,
		    bool is_slow_poll);

static inline bool link_is_infiniband(const struct link *link)
{
	return strcmp(link->layer, "InfiniBand") == 0;
}

static inline bool link_is_ethernet(const struct link *link)
{
	return strcmp(link->layer, "Ethernet") == 0;
}

/* Is there an Ethernet netdev that speaks for the port's wire? */
static inline bool link_has_wire(const struct link *link)
{
	return link_is_ethernet(link) && link->netdev[0] && link->role != ROLE_REPRESENTOR;
}

/* A port that is down reads as 2.5 or 40 Gb/s. A saved tree may lack the state. */
static inline bool link_has_speed(const struct link *link)
{
	return (port_state_is_up(link->state) || link->state_error == -ENOENT) &&
	       link->role != ROLE_REPRESENTOR;
}

static inline bool link_wants_speed(const struct config *config)
{
	return config_wants(config, PORT_LINK_SPEED_BPS, PORT_TX_PERCENT, PORT_RX_PERCENT,
			    PORT_RAW_BER);
}

static inline bool link_wants_statistics(const struct config *config)
{
	return config_wants_scope(config, SCOPE_NETDEV) ||
	       config_wants(config, TX_DROPS, RX_DROPS, RX_ERRORS, LINK_DOWNS, PORT_RAW_BER,
			    PORT_PFC_PRIORITIES, DEVICE_PCIE_STALLED_SECONDS);
}

/* Is anything selected that an Ethernet netdev tells? */
static inline bool link_wants_netdev(const struct config *config)
{
	return link_wants_speed(config) || link_wants_statistics(config) ||
	       config_wants(config, PORT_BOND_LINKS, PORT_BOND_LINKS_UP);
}
