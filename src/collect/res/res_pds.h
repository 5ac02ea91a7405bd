/* Who is on a device: the owners of its PDs. That costs no command, so it is read on every poll. */
#pragma once

#include "collect/res/res_list.h"

struct res_pds_batch {
	struct batch batch;
	struct res_list contexts, pds;
	struct keys context_owners, pd_owners; /* sorted */
	/* A hash of the PDs, their owners and the QP total. CQs and MRs go by .batch.signature. */
	uint64_t qps_fingerprint;
	bool has_cm_ids;
};

extern const struct collector res_pds_collector;
