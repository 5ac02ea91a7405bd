/*
 * A device's selected ports, and their counters: over netlink where possible, else from sysfs. The
 * ports collector, the peak sampler and the QP dump each have a set. Any call may block in the
 * driver.
 */
#pragma once

#include "collect/counters.h"
#include "collect/port/function.h"
#include "collect/port/link.h"
#include "collect/port/switchdev.h"

struct port {
	uint64_t key; /* its number */
	uint32_t number;
	struct link_reader link;
	struct counters counters;
	bool is_copy; /* of a switchdev card's last uplink, as far as the standard counters go */
	bool is_listed, scanned;
	bool names_known;  /* else only STAT_GET can tell whether there are hardware counters */
	int netlink_error; /* of the last STAT_GET */
};

/* All zeros is a set that has not looked yet. */
struct port_set {
	struct dev_reader reader;
	enum purpose purpose;
	struct function function;
	struct switchdev switchdev;
	TABLE(struct port) ports; /* in order */
	bool too_many_ports;
	int listing_error; /* of its ports/ */
	unsigned scans;
	bool is_scanning; /* this run looks for ports and counters afresh */
};

/* Finds the ports when they may have changed. */
void port_set_begin(struct port_set *set, const struct input *in, struct batch *out,
		    enum purpose purpose);
void port_set_end(struct port_set *set);
void port_set_free(struct port_set *set);

/*
 * Reads the counters that the selection needs, but for those that stand. False if there is no plan.
 */
bool port_read_counters(struct port_set *set, struct port *port, bool is_slow_poll);
/* Reads the counters that stand: all if @is_whole, and else only InfiniBand's link errors. */
void port_read_standing(struct port_set *set, struct port *port, bool is_whole);
/*
 * For a set that is not reported: adds a port's counters to @sample. An mlx5 RoCE port 2 repeats
 * port 1's counters until its own function joins; with @may_ask_state, its link state shows which.
 */
void port_sample(struct port_set *set, struct port *port, bool may_ask_state,
		 struct entity *sample);
/* Reads the counters of the device as a whole, and adds them to @entity. */
void device_read_counters(struct port_set *set, struct counters *counters, struct entity *entity);
