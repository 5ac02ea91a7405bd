/*
 * What the sources of GPU figures share: the batch that each fills, whose processes are later
 * joined with the owners of RDMA objects. One source runs at most.
 */
#pragma once

#include <math.h>

#include "collect/collector.h"

/* NAN where the source does not know. */
struct gpu_figures {
	double busy_percent, memory_busy_percent, used_bytes;
};

#define NO_GPU_FIGURES ((struct gpu_figures){ NAN, NAN, NAN })

/* Sources give a value over 100 for a load that they do not know. */
static inline double gpu_percent(double value)
{
	return value <= 100 ? value : NAN;
}

struct gpu_process {
	uint64_t pid;
	uint64_t gpus;		    /* a bit for each index */
	struct gpu_figures figures; /* summed over the GPUs for which they are known */
};

struct gpus_batch {
	struct batch batch;
	VEC(struct gpu_process) processes; /* by pid */
	bool lists_all;			   /* so a process that is not listed uses no GPU */

	/* For gpus_finish(). */
	VEC(struct gpu_use) uses;
	struct gpu_figures of_gpu[LIMIT_GPUS];
};

extern const struct collector atopgpud_collector, nvml_collector, amdgpu_collector;

/* The collector of the source that is configured. */
static inline const struct collector *gpus_collector(const struct config *config)
{
	static const struct collector *const sources[] = { [GPU_ATOPGPUD] = &atopgpud_collector,
							   [GPU_NVML] = &nvml_collector,
							   [GPU_AMDGPU] = &amdgpu_collector };

	return sources[config->gpu_source];
}

bool gpus_are_wanted(const struct config *config, enum gpu_source source);
bool gpus_want_processes(const struct config *config);

/* The texts are copied. An @index is below LIMIT_GPUS. */
struct entity *gpus_add_gpu(struct gpus_batch *batch, uint32_t index, const char *bus_id,
			    const char *name, struct gpu_figures figures, double total_bytes);
/* One process on one GPU that has been added. Only the first of two such calls counts. */
void gpus_add_use(struct gpus_batch *batch, uint32_t index, uint32_t pid,
		  struct gpu_figures figures);
/* Sums up each process. @lists_all is false if some GPU's processes could not be listed. */
void gpus_finish(struct gpus_batch *batch, const struct env *env, bool lists_all);
/* Returns how many of @count GPUs may be read, and notes a fault if that is not all. */
uint32_t gpus_within_limit(struct gpus_batch *batch, size_t count);
