/* The collector of the temperatures of an adapter and its transceivers. */
#pragma once

#include "collect/collector.h"

struct sensor {
	uint64_t key;	/* the hash of its path */
	bool is_module; /* a transceiver's */
	double celsius;
	double critical_celsius; /* NAN if it has none */
};

struct sensors_batch {
	struct batch batch;
	VEC(struct sensor) sensors; /* by key */
};

extern const struct collector sensors_collector;
