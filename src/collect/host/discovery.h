/* The collector of the selected devices. Its batches' signatures are equal for equal lists. */
#pragma once

#include "collect/collector.h"

struct discovery_batch {
	struct batch batch;
	bool is_partial; /* an error may have left a device out */
	struct keys
		unselected; /* the keys of those that netlink lists and the selection leaves out */
};

extern const struct collector discovery_collector;
