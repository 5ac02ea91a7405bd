/* Joins the PDs, the last dump and /proc into one picture of who holds what on each device. */
#pragma once

#include "collect/gpu/gpus.h"
#include "collect/process/pods.h"
#include "collect/process/process.h"
#include "collect/res/qp_counters.h"
#include "collect/res/res_qps.h"
#include "derive/devices.h"

struct owner {
	owner_id id;
	const struct process_batch *process; /* NULL for OWNER_KERNEL and OWNER_UNKNOWN */
	bool is_fresh;			     /* the process was read for this report */
	bool holds_objects;
	uint64_t qps;		    /* on all devices */
	const char *user, *cmdline; /* NULL where unknown */
	const struct pod *pod;	    /* NULL outside a pod, and where its name is unknown */
	bool user_is_awaited, pod_is_awaited;
	bool is_ignored; /* a daemon that neither gets a device's bytes nor shares them */
};

/* The kernel and ignored daemons are always there, so a device's counters say nothing of them. */
static inline bool owner_gets_traffic(const struct owner *owner)
{
	return owner->id != OWNER_KERNEL && !owner->is_ignored;
}

/* An owner's resources of one kind on one device. */
struct owner_res {
	struct owner *owner;
	const struct res_count *count;
};

/* Can these objects move packets? A PD with nothing on it cannot, nor can a CQ. */
static inline bool res_can_move_packets(const struct owner_res *res)
{
	const struct res_count *count = res->count;

	return count->kind == RES_PD ? count->pd_users : count->kind != RES_CQ && count->objects;
}

struct device_usage {
	const struct device_view *view;
	VEC(struct owner_res) resources;
	bool is_certain;			     /* no owner can be missing from .resources */
	const struct res_qps_batch *dump;	     /* may be NULL */
	const struct qp_counters_batch *qp_counters; /* may be NULL */
	bool qp_counters_are_fresh;
	VEC(struct listed_qp) qps;
};

/* Everything here lives in the snapshot's arena, or in the batches. */
struct usage {
	VEC(struct owner) owners; /* by id */
	VEC(struct device_usage) devices;
	const struct gpus_batch *gpus; /* or NULL */
	uint64_t began_ns;	       /* of the poll */
	double memory_total_bytes;     /* NAN if unknown */
};

/* Also gives each device its owners_age_seconds, and marks those that are still being counted. */
struct usage derive_usage(struct arena *arena, const struct poll_state *poll,
			  const struct device_views *views);

/* The owner as it is reported: OWNER_UNKNOWN's entry for one that could not be looked up. */
static inline struct owner *usage_owner(const struct usage *usage, owner_id id)
{
	struct owner *owner = find_keyed(&usage->owners, id);

	return owner ? owner : find_keyed(&usage->owners, OWNER_UNKNOWN);
}
