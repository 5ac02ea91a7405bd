/* The collector of a device's counters and links. Whether it answers is the device's `responding`.
 */
#pragma once

#include "collect/port/link.h"

struct port_link {
	struct link link;
	bool counts_link_downs; /* among the port's own counters */
};

struct ports_batch {
	struct batch batch;
	bool is_gone;	 /* the device left during the run, so nothing else is valid */
	bool is_failing; /* its commands failed, and it gave no counter */
	VEC(struct port_link) links;
};

extern const struct collector ports_collector;
