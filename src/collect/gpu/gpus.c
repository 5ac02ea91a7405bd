#include "collect/gpu/gpus.h"

#include "base/maybe.h"
#include "kernel/file.h"
#include "kernel/proc.h"

struct gpu_use {
	uint64_t key; /* the pid, then the GPU */
	struct gpu_figures figures;
};

bool gpus_want_processes(const struct config *config)
{
	return config_wants(config, GROUP_GPUS, GROUP_GPU_PERCENT, GROUP_GPU_MEMORY_BUSY_PERCENT,
			    GROUP_GPU_MEMORY_BYTES);
}

bool gpus_are_wanted(const struct config *config, enum gpu_source source)
{
	return config->gpu_source == source &&
	       (config_wants_scope(config, SCOPE_GPU) || gpus_want_processes(config));
}

uint32_t gpus_within_limit(struct gpus_batch *batch, size_t count)
{
	if (count <= LIMIT_GPUS)
		return (uint32_t)count;
	batch_note(&batch->batch, NOTE_FAULT,
		   "more than the limit of %d GPUs: the rest are left out", LIMIT_GPUS);
	return LIMIT_GPUS;
}

struct entity *gpus_add_gpu(struct gpus_batch *batch, uint32_t index, const char *bus_id,
			    const char *name, struct gpu_figures figures, double total_bytes)
{
	struct batch *out = &batch->batch;
	struct entity *gpu = batch_numbered(out, ENTITY_GPU, "index", index);

	entity_add_text(gpu, "bus_id", arena_text(&out->arena, bus_id));
	entity_add_text(gpu, "name", arena_text(&out->arena, name));
	entity_add_gauge(gpu, GPU_BUSY_PERCENT, figures.busy_percent);
	entity_add_gauge(gpu, GPU_MEMORY_BUSY_PERCENT, figures.memory_busy_percent);
	entity_add_gauge(gpu, GPU_MEMORY_USED_BYTES, figures.used_bytes);
	entity_add_gauge(gpu, GPU_MEMORY_TOTAL_BYTES, total_bytes);
	batch->of_gpu[index] = figures;
	return gpu;
}

void gpus_add_use(struct gpus_batch *batch, uint32_t index, uint32_t pid,
		  struct gpu_figures figures)
{
	arena_add(&batch->batch.arena, &batch->uses,
		  (struct gpu_use){ (uint64_t)pid << 32 | index, figures });
}

/* Where the source knows no load of a process, one that has a GPU to itself gets that GPU's. */
static void add_to_process(struct gpus_batch *batch, const struct gpu_use *use, bool is_alone)
{
	uint32_t pid = (uint32_t)(use->key >> 32), index = (uint32_t)use->key;
	const struct gpu_figures *load = is_alone && isnan(use->figures.busy_percent)
						 ? &batch->of_gpu[index]
						 : &use->figures;

	if (!batch->processes.count || vec_last(&batch->processes)->pid != pid)
		arena_add(&batch->batch.arena, &batch->processes,
			  (struct gpu_process){ pid, 0, NO_GPU_FIGURES });
	if (batch->batch.arena.failed)
		return;

	struct gpu_process *process = vec_last(&batch->processes);

	/* A process that computes and draws is listed twice, with the same figures. */
	if (process->gpus >> index & 1)
		return;
	process->gpus |= UINT64_C(1) << index;
	maybe_add(&process->figures.busy_percent, load->busy_percent);
	maybe_add(&process->figures.memory_busy_percent, load->memory_busy_percent);
	maybe_add(&process->figures.used_bytes, use->figures.used_bytes);
}

void gpus_finish(struct gpus_batch *batch, const struct env *env, bool lists_all)
{
	int proc = batch_check(&batch->batch, env_open(env, "proc"));
	/* Every source gives the host's pids, which mean other processes in a container. */
	bool are_our_pids = proc >= 0 && proc_in_first_pid_namespace(proc);
	size_t users[LIMIT_GPUS] = { 0 };

	fd_close(proc);
	if (!are_our_pids)
		return;
	batch->lists_all = lists_all;
	vec_sort(&batch->uses, compare_keys);
	vec_each(use, &batch->uses)
		users[(uint32_t)use->key] += use == batch->uses.at || use[-1].key != use->key;
	vec_each(use, &batch->uses)
		add_to_process(batch, use, users[(uint32_t)use->key] == 1);
}
