/* Whom a device's QPs talk to, where rdma_cm has connected them. Listing that costs no command. */
#pragma once

#include "collect/res/owner.h"

struct connection {
	uint64_t lqpn;
	struct endpoint local, peer;
	uint32_t tid; /* the thread that made the cm_id, as in struct resource */
	bool is_kernels;

	owner_id owner; /* of its QP; 0 if the dump had no such QP */
	bool is_in_error;
};

/* Sorted by LQPN. */
NAMED_VEC(connections, struct connection);

/* The result lives in the finder's batch. After an error, which it notes, it is empty. */
struct connections connections_read(struct owner_finder *finder);
/* Gives a QP of the dump its connection, and returns that; or NULL if it has none. */
const struct connection *connections_join(struct connections *connections,
					  struct owner_finder *finder, const struct resource *qp,
					  owner_id owner);
