#include "snapshot.h"

const char *const health_names[] = { "fine", "warning", "critical", "unknown" };

static const struct {
	const char *counter_plugin, *gauge_plugin; /* a group's are followed by its grouping */
	const char *counter_key; /* a last key that only the counters' instance has */
} kinds[] = {
	[ENTITY_PORT] = { "rdma", "rdma_port", NULL },
	[ENTITY_DEVICE] = { "rdma", "rdma_device", "device" },
	[ENTITY_GROUP] = { "rdma_traffic_by_", "rdma_by_", NULL },
	[ENTITY_GROUP_DEVICE] = { "rdma_traffic_by_", "rdma_by_", NULL },
	[ENTITY_QP] = { "", "", NULL },
	[ENTITY_GPU] = { "rdma_gpu_traffic", "rdma_gpu", NULL },
	[ENTITY_HOST] = { "rdma", "rdma_host", "collector" },
	[ENTITY_HUGEPAGES] = { "", "rdma_hugepages", NULL },
};

void series_of(const struct entity *entity, enum metric_kind kind, struct series *out)
{
	const char *extra = kind == METRIC_COUNTER ? kinds[entity->kind].counter_key : NULL;
	const char *first = entity->keys[0] ? entity->keys[0] : extra;
	const char *second = entity->keys[0] && extra ? extra : entity->keys[1];
	char *end = stpcpy(out->plugin, kind == METRIC_COUNTER ? kinds[entity->kind].counter_plugin
							       : kinds[entity->kind].gauge_plugin);

	if (entity->kind == ENTITY_GROUP || entity->kind == ENTITY_GROUP_DEVICE)
		stpcpy(stpcpy(end, grouping_names[entity->grouping]),
		       entity->kind == ENTITY_GROUP ? "" : "_device");
	out->type = kind == METRIC_COUNTER ? "derive" : "gauge";
	out->instance[0] = '\0';
	if (second)
		ident_make_pair(out->instance, first, second);
	else if (first)
		ident_make(out->instance, first);
}

static void add_counter(struct entity *sum, const struct reading *term)
{
	vec_each(counter, &sum->readings) {
		if (counter->metric == term->metric) {
			counter->value += term->value;
			counter->total += term->total;
			counter->rise += term->rise;
			counter->is_saturated |= term->is_saturated;
			return;
		}
	}
	entity_add_reading(sum, *term);
}

struct entity *snapshot_sum_ports(const struct snapshot *snapshot, struct entity *sum)
{
	vec_each(port, &snapshot->entities)
		vec_each(reading, &(*port)->readings)
			if ((*port)->kind == ENTITY_PORT && reading->metric->kind == METRIC_COUNTER)
				add_counter(sum, reading);
	return sum;
}
