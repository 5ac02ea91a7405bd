/* What an entity's keys are called in stores with tags. */
#include "format.h"

const char *series_tag(const struct entity *entity, size_t position)
{
	static const char *const tags[][2] = {
		[ENTITY_PORT] = { "device", "port" },
		[ENTITY_DEVICE] = { "device" },
		[ENTITY_GROUP_DEVICE] = { NULL, "device" },
		[ENTITY_GPU] = { "gpu" },
		[ENTITY_HOST] = { NULL },
		[ENTITY_HUGEPAGES] = { "size_bytes" },
	};
	/* Prometheus and Kubernetes have their own use for "job" and "pod". */
	static const char *const grouping_tags[] = {
		[BY_PID] = "pid",	[BY_NAME] = "name",   [BY_USER] = "user",
		[BY_JOB] = "slurm_job", [BY_POD] = "pod_uid", [BY_CGROUP] = "cgroup"
	};
	bool is_group = entity->kind == ENTITY_GROUP || entity->kind == ENTITY_GROUP_DEVICE;

	if (position >= LENGTH(entity->keys) || entity->kind >= LENGTH(tags))
		return NULL;
	return is_group && !position ? grouping_tags[entity->grouping]
				     : tags[entity->kind][position];
}
