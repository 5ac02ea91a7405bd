#include "report/series.h"

#include <string.h>

static const struct {
	const char *plugins[2];	 /* by enum metric_kind; a group's are followed by its grouping */
	const char *counter_key; /* a last key that only the counters' instance has */
	const char *tags[2];
} kinds[] = {
	[ENTITY_PORT] = { { "rdma", "rdma_port" }, NULL, { "device", "port" } },
	[ENTITY_DEVICE] = { { "rdma", "rdma_device" }, "device", { "device" } },
	[ENTITY_GROUP] = { { "rdma_traffic_by_", "rdma_by_" }, NULL, { NULL } },
	[ENTITY_GROUP_DEVICE] = { { "rdma_traffic_by_", "rdma_by_" }, NULL, { NULL, "device" } },
	[ENTITY_QP] = { { "", "" }, NULL, { NULL } },
	[ENTITY_GPU] = { { "", "rdma_gpu" }, NULL, { "gpu" } },
	[ENTITY_HOST] = { { "rdma", "rdma_host" }, "collector", { NULL } },
	[ENTITY_HUGEPAGES] = { { "", "rdma_hugepages" }, NULL, { "size_bytes" } },
};

static bool is_group(const struct entity *entity)
{
	return entity->kind == ENTITY_GROUP || entity->kind == ENTITY_GROUP_DEVICE;
}

void series_of(const struct entity *entity, enum metric_kind kind, struct series *out)
{
	const char *extra = kind == METRIC_COUNTER ? kinds[entity->kind].counter_key : NULL;
	const char *first = entity->keys[0] ? entity->keys[0] : extra;
	const char *second = entity->keys[0] && extra ? extra : entity->keys[1];
	char *end = stpcpy(out->plugin, kinds[entity->kind].plugins[kind]);

	if (is_group(entity))
		stpcpy(stpcpy(end, grouping_names[entity->grouping]),
		       entity->kind == ENTITY_GROUP ? "" : "_device");
	out->type = kind == METRIC_COUNTER ? "derive" : "gauge";
	out->instance[0] = '\0';
	if (second)
		ident_make_pair(out->instance, first, second);
	else if (first)
		ident_make(out->instance, first);
}

const char *series_tag(const struct entity *entity, size_t position)
{
	/* Prometheus and Kubernetes have their own use for "job" and "pod". */
	static const char *const grouping_tags[] = { "pid",	  "name",    "user",
						     "slurm_job", "pod_uid", "cgroup" };

	if (position >= LENGTH(entity->keys))
		return NULL;
	return is_group(entity) && !position ? grouping_tags[entity->grouping]
					     : kinds[entity->kind].tags[position];
}
