/* The batch of discovery_collector. Equal lists of devices have equal signatures. */
#pragma once

#include "collect/collector.h"

struct discovery_batch {
	struct batch batch;
	bool is_partial;	/* an error may have left a device out */
	struct keys unselected; /* the devices that netlink lists and the selection leaves out */
};
