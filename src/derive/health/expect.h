/* Holds the ports against Expect, and finds those that are to blame for a shortfall. */
#pragma once

#include "derive/health/records.h"

struct shortfall {
	size_t active;	   /* the ports that count for Expect and are up, at any speed */
	bool is_uncertain; /* a device has not answered yet, so nobody is blamed */
	const struct expectation *unexplained; /* the first whose shortfall no port accounts for */
	size_t meeting;			       /* the ports that meet that one */
};

/* Sets .is_needed and .needed_bps of every port. */
struct shortfall expect_ports(struct records *records, const struct config *config,
			      struct arena *arena);
