/* What the GPU collector knows of processes, to be joined with the owners of RDMA objects. */
#pragma once

#include "collect/collector.h"

/* NAN where the daemon does not know. */
struct gpu_figures {
	double busy_percent, memory_busy_percent, used_bytes;
};

struct gpu_process {
	uint64_t pid;
	uint64_t gpus;		    /* a bit for each index */
	struct gpu_figures figures; /* summed over the GPUs for which they are known */
};

struct gpus_batch {
	struct batch batch;
	bool has_processes;		   /* so a process that is not listed uses no GPU */
	VEC(struct gpu_process) processes; /* by pid */
};

extern const struct collector gpus_collector;
