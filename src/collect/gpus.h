/* What the GPU collector knows of processes, to be joined with the owners of RDMA objects. */
#pragma once

#include "collect/collector.h"
#include "kernel/gpud_reply.h"

/* NAN where the daemon does not know. */
struct gpu_figures {
	double busy_percent, memory_busy_percent, used_bytes;
};

struct gpu_process {
	uint64_t pid;
	uint64_t gpus;		    /* a bit for each index */
	struct gpu_figures figures; /* summed over the GPUs for which they are known */
};

struct tracked {
	uint64_t key; /* the pid, then the GPU */
	struct gpud_use use;
	struct gpu_figures figures;
	uint64_t moved_ns; /* when its samples last changed */
};

struct gpus_batch {
	struct batch batch;
	bool has_processes;		   /* so a process that is not listed uses no GPU */
	VEC(struct gpu_process) processes; /* by pid */
	VEC(struct tracked) tracked;	   /* for the next run; by key, so GPUs come first */
};

extern const struct collector gpus_collector;
