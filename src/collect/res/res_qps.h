/* A dump of a device's QPs: who holds them, their peers and their PSNs. See also dump_policy.h. */
#pragma once

#include "collect/res/connections.h"
#include "collect/res/dump_policy.h"
#include "collect/res/psn.h"
#include "collect/res/res_pds.h"

struct listed_qp {
	struct resource resource;
	owner_id owner, holder;
	const struct connection *connection; /* may be NULL */
};

struct packet_shares {
	uint64_t number; /* of this dump, from 1 */
	struct psn_dump psns;
	struct psn_rises counted; /* since the dump before */
	struct psn_rises window;  /* the same, or if that may have wrapped, over a short time */
	bool is_proven;		  /* this device's PSNs have been seen to advance */
};

struct res_qps_batch {
	struct batch batch;
	struct dump_history history;
	struct res_list qps;
	VEC(struct listed_qp) listed; /* with --qps */
	struct connections connections;
	struct packet_shares shares; /* with PacketShares */
	uint64_t ports_packets;	     /* what ports_collector had counted before the dump */
};

extern const struct collector res_qps_collector;
