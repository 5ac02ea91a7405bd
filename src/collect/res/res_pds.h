/* Who is on a device: the owners of its PDs. That costs no command, so it is read on every poll. */
#pragma once

#include "collect/res/res_list.h"

struct res_pds_batch {
	struct batch batch;
	struct res_list contexts, pds;
	struct keys holders; /* the owners of either, sorted */
	/* It changes with the PDs, their owners and the QP total; .batch.signature with CQs and
	 * MRs. */
	uint64_t qps_fingerprint;
	bool has_cm_ids;
};

extern const struct collector res_pds_collector;
