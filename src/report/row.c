#include "report/row.h"

#include <math.h>

#include "base/clock.h"
#include "base/maybe.h"
#include "job/gpus.h"
#include "job/host.h"

_Static_assert(GROUP_GAUGE_COUNT <= 32, "row.sent needs a bit for each");

void row_begin(struct row *row)
{
	row->present = row->sets_lag = row->bytes_lag = false;
	row->gpus = 0;
	for (size_t i = 0; i < GROUP_GAUGE_COUNT; i++)
		row->gauges[i] = NAN;
}

static void add(struct row *row, enum metric_id id, double term)
{
	maybe_add(&row->gauges[HELD(id)], term);
}

void row_add_holding(struct row *row, const struct holding *holding, unsigned known)
{
	row->present = true;
	for (enum metric_id id = GROUP_QP; id <= GROUP_MR_BYTES; id++)
		if ((known | holding->known) >> HELD(id) & 1)
			add(row, id, (double)holding->count[HELD(id)]);
}

/* The limit is each process's own, so a group has that of its member nearest to it. */
static void add_memlock(struct row *row, const struct process *process)
{
	double *nearest = &row->gauges[HELD(GROUP_MEMLOCK_PERCENT)];
	double limit = (double)process->memlock_bytes;
	double percent =
		process->memlock_bytes ? 100 * (double)process->status.pinned_bytes / limit : 100;

	if (process->memlock_bytes != UINT64_MAX && (isnan(*nearest) || percent > *nearest)) {
		*nearest = percent;
		row->gauges[HELD(GROUP_MEMLOCK_LIMIT_BYTES)] = limit;
	}
}

static void add_gpus(struct row *row, const struct gpus_batch *batch, uint32_t pid)
{
	const struct gpu_process *use = find_keyed(&batch->processes, pid);

	if (use) {
		row->gpus |= use->gpus;
		add(row, GROUP_GPU_PERCENT, use->figures.busy_percent);
		add(row, GROUP_GPU_MEMORY_BUSY_PERCENT, use->figures.memory_busy_percent);
		add(row, GROUP_GPU_MEMORY_BYTES, use->figures.used_bytes);
	}
	row->gauges[HELD(GROUP_GPUS)] = __builtin_popcountll(row->gpus);
}

void row_add_process(struct row *row, const struct scene *scene, const struct process *process)
{
	const struct proc_status *status = &process->status;
	const struct host_batch *host = scene_fresh(scene, BATCH_HOST);
	const struct gpus_batch *gpus = scene_fresh(scene, BATCH_GPUS);

	add(row, GROUP_PROCESSES, 1);
	if (!process->is_alive || !scene_fresh(scene, BATCH_PROCESSES))
		return;
	add(row, GROUP_THREADS, (double)process->stat.threads);
	add(row, GROUP_VIRTUAL_BYTES, (double)status->virtual_bytes);
	add(row, GROUP_RESIDENT_BYTES, (double)status->resident_bytes);
	add(row, GROUP_SHARED_BYTES, (double)status->shared_bytes);
	add(row, GROUP_PINNED_BYTES, (double)status->pinned_bytes);
	add(row, GROUP_HUGETLB_BYTES, (double)status->hugetlb_bytes);
	if (host && host->memory_total_bytes > 0)
		add(row, GROUP_MEMORY_PERCENT,
		    100 * (double)status->resident_bytes / host->memory_total_bytes);
	add_memlock(row, process);
	if (gpus && gpus->has_processes)
		add_gpus(row, gpus, owner_pid(process->owner));
}

int row_add_gain(struct row *row, struct gain gain)
{
	vec_each(counter, &row->counters) {
		if (counter->metric != gain.metric)
			continue;
		if (!gain.is_history || !counter->reported_ns) {
			counter->total += gain.amount;
			counter->rise += gain.amount;
		}
		return 0;
	}
	return vec_add(&row->counters,
		       (struct row_counter){ .metric = gain.metric, .total = gain.amount });
}

static void report_counter(struct entity *entity, struct row_counter *counter, uint64_t time_ns)
{
	struct reading reading = { .metric = counter->metric,
				   .value = NAN,
				   .total = counter->total };

	if (counter->reported_ns && counter->reported_ns < time_ns) {
		reading.rise = counter->rise;
		reading.value =
			(double)counter->rise / ns_to_seconds(time_ns - counter->reported_ns);
	}
	add_reading(entity, reading);
	counter->reported_ns = time_ns;
	counter->rise = 0;
}

struct entity *row_report(struct row *row, struct report *report, const struct scene *scene,
			  size_t labels)
{
	struct entity *entity = report_add(report, row->device ? ENTITY_GROUP_DEVICE : ENTITY_GROUP,
					   labels, GROUP_GAUGE_COUNT + row->counters.count);

	if (!entity)
		return NULL;
	entity->departed = !row->present;
	for (enum metric_id id = GROUP_QP; id <= GROUP_GPU_MEMORY_BYTES; id++) {
		double final = row->sent >> HELD(id) & 1 ? 0 : NAN;
		double value = row->present ? row->gauges[HELD(id)] : final;

		add_gauge(entity, &scene->env->config, id, value);
		row->sent |= (uint32_t)!isnan(value) << HELD(id);
	}
	/* A total that is not up to date would show a lull now, and a spike when it catches up. */
	vec_each(counter, &row->counters)
		if (row->present &&
		    !(counter->metric->scope == SCOPE_GROUP ? row->bytes_lag : row->sets_lag))
			report_counter(entity, counter, scene->time_ns);
	return entity;
}

void row_free(struct row *row)
{
	free(row->device);
	vec_free(&row->counters);
}
