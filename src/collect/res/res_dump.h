/* Who holds which QPs, CQs and MRs on a device. dump_policy.h says when it is asked. */
#pragma once

#include "collect/res/dump_policy.h"
#include "collect/res/qp_dump.h"

struct res_dump_batch {
	struct batch batch;
	struct dump_history history;
	struct res_list cqs, mrs, qps;
	struct qp_details details;
	uint64_t ports_packets; /* what ports_collector had counted before the dump */
};

#define DUMP_PATIENCE_NS (30 * SECOND_NS)

extern const struct collector res_dump_collector;
