/*
 * The collector of a device's counters and links. Its answer decides `responding`. Its signature
 * changes with the ports, and with the state, LID or netdev of any.
 */
#pragma once

#include "collect/port/link.h"

struct ports_batch {
	struct batch batch;
	bool is_gone;	 /* the device left during the run, so nothing else is valid */
	bool is_failing; /* its commands failed, and it gave no counter */
	VEC(struct link) links;
};

extern const struct collector ports_collector;
