/* Who holds which QPs, CQs and MRs on a device. dump_policy.h says when it is asked. */
#pragma once

#include "collect/res/dump_policy.h"
#include "collect/res/res_pds.h"

struct res_dump_batch {
	struct batch batch;
	struct dump_history history;
	struct res_list cqs, mrs, qps;
	struct listed_qps listed_qps;
};

extern const struct collector res_dump_collector;
