#include "derive/owners/members.h"

#include <inttypes.h>

bool key_is_special(const char *key)
{
	return key[0] == '_' && (strcmp(key, KEY_KERNEL) == 0 || strcmp(key, KEY_UNKNOWN) == 0 ||
				 strcmp(key, KEY_NONE) == 0 || strcmp(key, KEY_OTHER) == 0);
}

/* A process or a user may have the name of a special key, and must not join that group. */
static const char *name_key(const char *name, struct arena *arena)
{
	return key_is_special(name) ? arena_printf(arena, "%s (so named)", name) : name;
}

static const char *id_key(const char *id)
{
	return *id ? id : KEY_NONE;
}

/* The uid is no stand-in for a name: it would leave a stray series once the name came. */
static const char *user_key(const struct owner *owner, struct arena *arena)
{
	if (owner->user)
		return name_key(owner->user, arena);
	return owner->user_is_awaited ? NULL : KEY_UNKNOWN;
}

static const char *namespace_key(const struct owner *owner, struct arena *arena)
{
	if (owner->pod)
		return name_key(owner->pod->namespace_name, arena);
	if (!*owner->process->pod)
		return KEY_NONE;
	return owner->pod_is_awaited ? NULL : KEY_UNKNOWN;
}

const char *member_key(const struct owner *owner, enum grouping grouping, struct arena *arena)
{
	const struct process_batch *process = owner->process;

	if (!process)
		return owner->id == OWNER_KERNEL ? KEY_KERNEL : KEY_UNKNOWN;
	switch (grouping) {
	case BY_PID:
		return arena_printf(arena, "%" PRIu32, owner_pid(owner->id));
	case BY_NAME:
		return name_key(process->stat.name, arena);
	case BY_USER:
		return user_key(owner, arena);
	case BY_NAMESPACE:
		return namespace_key(owner, arena);
	case BY_JOB:
		return id_key(process->job);
	case BY_POD:
		return id_key(process->pod);
	default:
		return id_key(process->cgroup);
	}
}

void member_add_objects(struct entity *group, const struct res_count *count)
{
	static const enum metric_id ids[] = {
		[RES_PD] = GROUP_PD, [RES_CQ] = GROUP_CQ, [RES_MR] = GROUP_MR, [RES_QP] = GROUP_QP
	};

	entity_sum_gauge(group, ids[count->kind], (double)count->objects);
	if (count->kind == RES_MR)
		entity_sum_gauge(group, GROUP_MR_BYTES, (double)count->mr_bytes);
	if (count->kind == RES_QP) {
		entity_sum_gauge(group, GROUP_QP_RTS, (double)count->qps_rts);
		entity_sum_gauge(group, GROUP_QP_ERROR, (double)count->qps_error);
	}
	if (count->has_wqes) {
		entity_sum_gauge(group, GROUP_SQ_WQES, (double)count->sq_wqes);
		entity_sum_gauge(group, GROUP_RQ_WQES, (double)count->rq_wqes);
	}
}

/* The limit is each process's own, so a group has that of the member nearest to its limit. */
static void add_memlock(struct entity *group, const struct process_batch *process)
{
	double limit = (double)process->memlock_bytes;
	double percent = limit > 0 ? 100 * (double)process->status.pinned_bytes / limit : 100;
	struct reading *nearest = entity_reading(group, GROUP_MEMLOCK_LIMIT_BYTES);

	if (process->memlock_bytes == UINT64_MAX)
		return;
	if (!nearest)
		entity_add_gauge(group, GROUP_MEMLOCK_LIMIT_BYTES, limit);
	else if (percent > entity_value(group, GROUP_MEMLOCK_PERCENT))
		nearest->value = limit;
	entity_raise_gauge(group, GROUP_MEMLOCK_PERCENT, percent);
}

static void add_gpu_use(struct entity *group, const struct gpus_batch *batch,
			const struct owner *owner, uint64_t *gpus)
{
	const struct gpu_process *use = find_keyed(&batch->processes, owner_pid(owner->id));

	*gpus |= use ? use->gpus : 0;
	if (use || batch->lists_all)
		entity_raise_gauge(group, GROUP_GPUS, __builtin_popcountll(*gpus));
	if (use) {
		entity_sum_gauge(group, GROUP_GPU_PERCENT, use->figures.busy_percent);
		entity_sum_gauge(group, GROUP_GPU_MEMORY_BUSY_PERCENT,
				 use->figures.memory_busy_percent);
		entity_sum_gauge(group, GROUP_GPU_MEMORY_BYTES, use->figures.used_bytes);
	}
}

void member_add_process(struct entity *group, const struct usage *usage, const struct owner *owner,
			uint64_t *gpus)
{
	const struct proc_status *status = &owner->process->status;

	entity_sum_gauge(group, GROUP_THREADS, (double)owner->process->stat.threads);
	entity_sum_gauge(group, GROUP_VIRTUAL_BYTES, (double)status->virtual_bytes);
	entity_sum_gauge(group, GROUP_RESIDENT_BYTES, (double)status->resident_bytes);
	entity_sum_gauge(group, GROUP_SHARED_BYTES, (double)status->shared_bytes);
	entity_sum_gauge(group, GROUP_PINNED_BYTES, (double)status->pinned_bytes);
	entity_sum_gauge(group, GROUP_HUGETLB_BYTES, (double)status->hugetlb_bytes);
	if (usage->memory_total_bytes > 0)
		entity_sum_gauge(group, GROUP_MEMORY_PERCENT,
				 100 * (double)status->resident_bytes / usage->memory_total_bytes);
	add_memlock(group, owner->process);
	if (usage->gpus)
		add_gpu_use(group, usage->gpus, owner, gpus);
}

void member_name_pod(struct entity *group, const struct owner *owner)
{
	if (!owner->pod)
		return;
	entity_add_text(group, "pod_name", owner->pod->name);
	entity_add_text(group, "namespace", owner->pod->namespace_name);
}

void member_describe(struct entity *group, const struct owner *owner, uint64_t gpus)
{
	const struct process_batch *process = owner->process;

	entity_add_number(group, "pid", owner_pid(owner->id));
	/* entity_add_text() would leave out an empty name, which a process may have. */
	entity_add_label(group, (struct label){ .name = "name", .text = process->stat.name });
	entity_add_number(group, "uid", process->status.uid);
	entity_add_text(group, "user", owner->user);
	entity_add_text(group, "job", process->job);
	entity_add_text(group, "pod", process->pod);
	member_name_pod(group, owner);
	entity_add_text(group, "cgroup", process->cgroup);
	if (owner->is_fresh) {
		entity_add_text(group, "state",
				arena_text(group->arena, (char[]){ process->stat.state, '\0' }));
		entity_add_label(group, (struct label){ "nice", .type = LABEL_SIGNED,
							.number = (uint64_t)process->stat.nice });
	}
	entity_add_text(group, "cmdline", owner->cmdline);
	if (gpus)
		entity_add_label(group, (struct label){ "gpu_indexes", .number = gpus,
							.type = LABEL_INDEXES });
}
