/* Holds the ports against Expect, and finds those that are to blame for a shortfall. */
#pragma once

#include "derive/health/records.h"

struct shortfall {
	size_t active;	   /* the ports that count for Expect and are up, at any speed */
	bool is_uncertain; /* a port or a device has not been read */
	bool is_met;	   /* false without Expect */
	const char *doubt; /* what Expect needs to know, and could not be read; or NULL */
	const struct expectation *unexplained; /* the first whose shortfall no port accounts for */
	size_t meeting;			       /* the ports that meet that one */
};

/* Also says which ports and adapters matter, and which ports are needed. */
struct shortfall expect_ports(struct records *records, const struct config *config,
			      struct arena *arena);
