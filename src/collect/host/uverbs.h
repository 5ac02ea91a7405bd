/* The collector of the uverbs entries. No program can open a device that has none. */
#pragma once

#include "collect/collector.h"

struct uverbs_batch {
	struct batch batch;
	bool is_known;
	struct keys devices; /* the hashes of the names that have an entry, sorted */
};

extern const struct collector uverbs_collector;
