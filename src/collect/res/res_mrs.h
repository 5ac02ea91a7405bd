/*
 * Who holds which CQs and MRs on a device. Registration caches change the MRs all the time, so they
 * are dumped apart from the QPs, each of which would cost a command.
 */
#pragma once

#include "collect/res/dump_policy.h"
#include "collect/res/res_pds.h"

struct res_mrs_batch {
	struct batch batch;
	struct dump_history history;
	struct res_list cqs, mrs;
};

extern const struct collector res_mrs_collector;
