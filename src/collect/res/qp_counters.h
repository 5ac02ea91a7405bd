/*
 * Follows a device's QP counter sets, which exist where the administrator has them bound by pid.
 * Sets die and their ids return, so what it publishes is a running total for each owner.
 */
#pragma once

#include "collect/res/res_pds.h"

struct qp_counter_set {
	uint64_t id;
	uint32_t port, tid;
	struct keys lqpns; /* of its QPs, sorted */
	unsigned misses;   /* dumps in a row that lacked it */
	owner_id owner;
	struct entity counters;
};

struct owner_total {
	uint64_t key;
	uint64_t serial; /* a total that ends and starts again gets another */
	owner_id owner;
	const struct metric *metric;
	uint64_t total;
	uint64_t initial; /* the part from before the first read, which is no rise */
};

struct qp_counters_batch {
	struct batch batch;
	VEC(struct qp_counter_set) sets; /* by id */
	VEC(struct owner_total) totals;
};

extern const struct collector qp_counters_collector;
