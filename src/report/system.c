/* The entities of the GPUs, the host and its huge-page pools. */
#include <math.h>
#include <unistd.h>

#include "job/gpus.h"
#include "job/host.h"
#include "report/scene.h"

/* Its key is a number, which is its first label too. */
static struct entity *add_numbered(struct report *report, enum entity_kind kind, const char *name,
				   uint64_t number)
{
	struct entity *entity = report_add(report, kind, 3, 4);

	if (entity)
		entity->keys[0] = report_number(report, number);
	add_number(entity, name, LABEL_UNSIGNED, number);
	return entity;
}

static void report_gpu(struct report *report, const struct config *config, const struct gpu *gpu)
{
	struct entity *entity = add_numbered(report, ENTITY_GPU, "index", gpu->index);

	add_text(entity, "bus_id", gpu->type.bus_id);
	add_text(entity, "name", gpu->type.name);
	add_gauge(entity, config, GPU_BUSY_PERCENT, gpu->figures.busy_percent);
	add_gauge(entity, config, GPU_MEMORY_BUSY_PERCENT, gpu->figures.memory_busy_percent);
	add_gauge(entity, config, GPU_MEMORY_USED_BYTES, gpu->figures.used_bytes);
	add_gauge(entity, config, GPU_MEMORY_TOTAL_BYTES, gpu->total_bytes);
}

static void report_host(struct report *report, struct scene *scene, const struct host_batch *host)
{
	const struct config *config = &scene->env->config;
	struct entity *entity = report_add(report, ENTITY_HOST, 1, 4);
	struct sample sample = { .metric = &metrics[HOST_DROPPED_SAMPLES],
				 .value = ring_dropped(scene->env->ring) };
	struct reading dropped;

	add_text(entity, "pmem_flush", scene->pmem_flush);
	add_gauge(entity, config, HOST_MEMORY_TOTAL_BYTES, host ? host->memory_total_bytes : NAN);
	add_gauge(entity, config, HOST_PAGE_BYTES, (double)sysconf(_SC_PAGESIZE));
	add_gauge(entity, config, HOST_HUGEPAGE_DEFAULT_BYTES,
		  host ? host->hugepage_default_bytes : NAN);
	history_advance(&scene->dropped, scene->time_ns);
	history_note(&scene->dropped, &sample, &dropped);
	if (config->wanted[HOST_DROPPED_SAMPLES])
		add_reading(entity, dropped);
}

void report_system(struct report *report, struct scene *scene)
{
	const struct config *config = &scene->env->config;
	const struct gpus_batch *gpus = scene_fresh(scene, BATCH_GPUS);
	const struct host_batch *host = scene_fresh(scene, BATCH_HOST);

	if (gpus)
		vec_each(gpu, &gpus->gpus)
			report_gpu(report, config, gpu);
	report_host(report, scene, host);
	if (!host)
		return;
	vec_each(pool, &host->pools) {
		struct entity *entity =
			add_numbered(report, ENTITY_HUGEPAGES, "size_bytes", pool->size_bytes);

		add_gauge(entity, config, HUGEPAGES_PAGES, pool->pages);
		add_gauge(entity, config, HUGEPAGES_FREE_PAGES, pool->free_pages);
	}
}
