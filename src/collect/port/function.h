/* What kind of PCI function is behind a device. Finding out costs no command. */
#pragma once

#include "collect/port/dev_reader.h"
#include "tables/states.h"

struct function {
	enum port_role role;	       /* of all its ports: any but switchdev's */
	char parent[DEVICE_NAME_SIZE]; /* the device of which those are a part, if it is known */
	bool is_switchdev;
	bool shares_counters; /* a port without a function of its own gives those of the first */
	bool is_iwarp;	      /* or its node type is unknown */
};

/* @port is any of the device's. */
void function_read(struct function *out, struct dev_reader *reader, uint32_t port);
