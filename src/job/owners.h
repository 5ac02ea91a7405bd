/*
 * The job that finds who holds what on one device. Listing a QP is a device command, so it lists
 * only when the cheap lists and totals show a change, and never for more than 5% of the time.
 */
#pragma once

#include "job/sets.h"
#include "job/tally.h"

/*
 * Each is the whole picture: the last complete list of every kind, however old. A run that dumps
 * may publish one before the dump too.
 */
struct owners_batch {
	struct batch batch;
	SLICE(struct holding) holdings; /* an owner may come once for each kind */
	unsigned known;			/* the counts that hold for every owner */
	uint64_t listed_ns; /* when the oldest of the lists was made; 0 if there is none */
	bool is_current;    /* nobody has come or left since */
	/* Gains are numbered, and come again until they are acknowledged, so none gets lost. */
	SLICE(struct gain) gains;
	uint64_t first_gain;
	bool has_sets, has_read_sets;
	SLICE(struct listed_qp) qps;
};

/* For a device with netlink. */
struct job *owners_job_new(struct env *env, const struct device_id *device);
/* While the job is not busy: the device's name now, and the first gain that is still needed. */
void owners_job_update(struct job *job, const struct device_id *device, uint64_t first_gain);
