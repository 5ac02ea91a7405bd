/* Who is on a device: the owners of its PDs. That costs no command, so it is read on every poll. */
#pragma once

#include "collect/res/res_list.h"

struct res_pds_batch {
	struct batch batch;
	struct res_list contexts, pds;
	struct keys holders;  /* the owners of either, sorted */
	uint64_t fingerprint; /* of the PDs, whose ids are not reused, and their owners */
};

extern const struct collector res_pds_collector;
