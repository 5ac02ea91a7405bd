/*
 * The job that reads the pause counters of Ethernet ports. There is one for the host, because the
 * kernel serves all netdevs under one lock anyway.
 */
#pragma once

#include "job/counters.h"
#include "job/link.h"

struct pause_reading {
	uint64_t device;
	uint32_t port;
	uint64_t time_ns;
	struct samples samples;
};

struct pause_batch {
	struct batch batch;
	SLICE(struct pause_reading) readings;
};

struct job *pause_job_new(struct env *env);
/*
 * While the job is not busy: has its next run read this port, or with a NULL @link only remember
 * it. A port that is not added is forgotten.
 */
void pause_job_add(struct job *job, uint64_t device, uint32_t port, const struct link *link);
