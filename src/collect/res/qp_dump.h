/* The dump of a device's QPs, and all that is taken from it besides their count. */
#pragma once

#include "collect/port/port_set.h"
#include "collect/res/connections.h"
#include "collect/res/psn.h"
#include "collect/res/res_pds.h"

struct listed_qp {
	struct resource resource;
	owner_id owner, holder;
	const struct connection *connection; /* may be NULL */
};

struct packet_shares {
	uint64_t number; /* of this dump, from 1 */
	struct psn_look look;
	struct psn_rises counted; /* since the dump before */
	struct psn_rises window;  /* the same, or if that may have wrapped, over a short time */
	bool is_proven;		  /* this device's numbers have been seen to move */
};

struct qp_details {
	VEC(struct listed_qp) listed; /* with --qps */
	struct connections connections;
	struct packet_shares shares; /* with PacketShares */
	uint64_t slept_ns;	     /* of the time that the dump took */
};

/*
 * Returns the list as res_list_read() does, and fills @out in the finder's batch. @ports is the
 * caller's to keep between dumps, and to free.
 */
struct res_list qp_dump_read(struct owner_finder *finder, struct port_set *ports, bool has_cm_ids,
			     const struct res_list *earlier,
			     const struct packet_shares *earlier_shares, struct qp_details *out);
