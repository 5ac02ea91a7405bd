/* The job that asks atopgpud. Whatever goes wrong, it ends in time and starts afresh next poll. */
#pragma once

#include "source/gpud_reply.h"
#include "worker/env.h"

/* NAN where the daemon does not know. */
struct gpu_figures {
	double busy_percent, memory_busy_percent, used_bytes;
};

struct gpu {
	uint32_t index;
	struct gpud_type type;
	struct gpu_figures figures;
	double total_bytes;
};

struct gpu_process {
	uint64_t pid;
	uint64_t gpus;		    /* a bit for each index */
	struct gpu_figures figures; /* summed over those for which they are known */
};

struct gpus_batch {
	struct batch batch;
	SLICE(struct gpu) gpus;
	bool has_processes;		     /* so one that is not listed uses no GPU */
	SLICE(struct gpu_process) processes; /* by pid */
};

struct job *gpus_job_new(struct env *env);
