/* Who holds which QPs on a device. dump_policy.h says when it is asked. */
#pragma once

#include "collect/res/dump_policy.h"
#include "collect/res/qp_dump.h"

struct res_dump_batch {
	struct batch batch;
	struct dump_history history;
	struct res_list qps;
	struct qp_details details;
	uint64_t ports_packets; /* what ports_collector had counted before the dump */
};

extern const struct collector res_dump_collector;
