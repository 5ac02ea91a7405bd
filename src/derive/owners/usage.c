#include "derive/owners/usage.h"

#include <math.h>

#include "collect/res/res_mrs.h"

/* The collector's first run is still under way, and within its deadline. */
static bool awaits_first_run(const struct result *result)
{
	return result && !result->batch && !result->attempt && !result->is_overdue;
}

/*
 * Anyone can choose a process's name. So IgnoreOwner applies inside a job only to root's processes,
 * and ibacm and srp_daemon are ignored only if the host's root runs them, not a container's.
 */
static bool is_ignored(const struct config *config, const struct process_batch *process)
{
	const char *name = process->stat.name;
	bool is_roots = process->status.uid == 0;

	if ((is_roots || !*process->job) && patterns_match(&config->ignored_owners, name))
		return true;
	return is_roots && !*process->job && !*process->pod && !process->status.is_nested &&
	       (strcmp(name, "ibacm") == 0 || strcmp(name, "srp_daemon") == 0);
}

static void list_owners(struct arena *arena, const struct poll_state *poll, struct usage *usage)
{
	const struct result *pods = result_of(poll->subjects[PER_HOST].at, &pods_collector);

	arena_add(arena, &usage->owners, (struct owner){ .id = OWNER_KERNEL });
	arena_add(arena, &usage->owners, (struct owner){ .id = OWNER_UNKNOWN });
	vec_each(subject, &poll->subjects[PER_PROCESS]) {
		const struct process_batch *process = latest_batch(subject, &process_collector);
		const struct text_batch *cmdline = fresh_batch(subject, &cmdline_collector);

		if (!process || process->exited_ns)
			continue;

		const struct result *user =
			result_of(table_find(&poll->subjects[PER_USER], process->status.uid),
				  &user_collector);
		const struct text_batch *name = user ? (const void *)user->batch : NULL;

		arena_add(arena, &usage->owners,
			  (struct owner){ subject->key, process,
					  fresh_batch(subject, &process_collector) != NULL,
					  .user = name ? name->text : NULL,
					  .cmdline = cmdline ? cmdline->text : NULL,
					  .pod = pod_find(pods ? (const void *)pods->batch : NULL,
							  process->pod),
					  .pod_is_awaited = awaits_first_run(pods),
					  .user_is_awaited = awaits_first_run(user),
					  .is_ignored = is_ignored(poll->config, process) });
	}
	vec_sort(&usage->owners, compare_keys);
}

/* One device's part of the join. */
struct join {
	struct arena *arena;
	const struct poll_state *poll;
	const struct usage *usage;
	const struct res_pds_batch *pds;
	struct device_usage *device;
};

static const struct result *lookup_of(const struct join *join, owner_id id)
{
	return result_of(table_find(&join->poll->subjects[PER_PROCESS], id), &process_collector);
}

static uint64_t exited_ns(const struct join *join, owner_id id)
{
	const struct result *lookup = lookup_of(join, id);

	return lookup && lookup->batch ? ((const struct process_batch *)lookup->batch)->exited_ns
				       : 0;
}

/*
 * The owner under which listed objects count now, or NULL if they are gone. They go when their
 * holder is no longer among @holders, or exits. If a list made after that exit still has the PD,
 * then a child process has inherited it, and the owner is unknown.
 */
static struct owner *present_owner(const struct join *join, const struct keys *holders,
				   owner_id owner, owner_id holder)
{
	if ((holder != OWNER_KERNEL && !find_keyed(holders, holder)) ||
	    exited_ns(join, holder) > join->pds->batch.started_ns)
		return NULL;
	owner = exited_ns(join, owner) ? holder : owner;
	if (!awaits_first_run(lookup_of(join, owner)))
		return usage_owner(join->usage, owner);
	join->device->is_certain = false;
	return NULL;
}

static void add_owner_res(const struct join *join, const struct res_count *count)
{
	/* CQs need no PD, but a process that frees its last PD has most likely freed them too. */
	bool needs_pd = count->kind != RES_CQ || count->holder_had_pd;
	struct owner *owner =
		present_owner(join, needs_pd ? &join->pds->pd_owners : &join->pds->context_owners,
			      count->owner, count->holder);

	if (!owner)
		return;
	owner->holds_objects = true;
	owner->qps += count->kind == RES_QP ? count->objects : 0;
	arena_add(join->arena, &join->device->resources, (struct owner_res){ owner, count });
}

/* Also lowers *oldest_ns to the time of the list, unless there has never been a complete one. */
static void add_list(const struct join *join, const struct res_list *list, uint64_t *oldest_ns)
{
	if (!list->completed_ns)
		return;
	*oldest_ns = MIN(*oldest_ns, list->completed_ns);
	if (list->error && join->poll->ended_ns > list->completed_ns + LONGEST_STAND_IN_NS)
		return;
	vec_each(count, &list->counts)
		add_owner_res(join, count);
}

/* Returns when the oldest list was last complete, or UINT64_MAX if none ever was. */
static uint64_t add_dumps(const struct join *join, const struct res_qps_batch *dump)
{
	const struct res_mrs_batch *mrs =
		latest_batch(join->device->view->subject, &res_mrs_collector);
	uint64_t oldest_ns = UINT64_MAX;

	if (mrs) {
		add_list(join, &mrs->cqs, &oldest_ns);
		add_list(join, &mrs->mrs, &oldest_ns);
	}
	if (!dump)
		return oldest_ns;
	add_list(join, &dump->qps, &oldest_ns);
	vec_each(qp, &dump->listed)
		if (present_owner(join, &join->pds->pd_owners, qp->owner, qp->holder))
			arena_add(join->arena, &join->device->qps, *qp);
	return oldest_ns;
}

/* Has no dump counted this process's objects yet? After a failed dump none is waited for. */
static bool awaits_dump(const struct res_qps_batch *dump, owner_id owner)
{
	if (!owner_pid(owner))
		return false;
	return !dump || (!dump->history.failures && !find_keyed(&dump->batch.keys, owner));
}

static void join_device(struct join *join)
{
	const struct device_view *view = join->device->view;
	const struct result *dumps = result_of(view->subject, &res_qps_collector);
	const struct res_qps_batch *dump = dumps ? (const void *)dumps->batch : NULL;

	join->pds = latest_batch(view->subject, &res_pds_collector);
	view->entity->is_counting = awaits_first_run(result_of(view->subject, &res_pds_collector));
	if (!join->pds)
		return;
	join->device->is_certain = fresh_batch(view->subject, &res_pds_collector);
	join->device->dump = dump;
	join->device->qp_counters = latest_batch(view->subject, &qp_counters_collector);
	join->device->qp_counters_are_fresh = fresh_batch(view->subject, &qp_counters_collector);

	uint64_t oldest_ns = add_dumps(join, dump);

	vec_each(count, &join->pds->pds.counts) {
		add_owner_res(join, count);
		view->entity->is_counting |= dumps && awaits_dump(dump, count->owner);
	}
	if (oldest_ns != UINT64_MAX || !dumps)
		entity_add_gauge(view->entity, DEVICE_OWNERS_AGE_SECONDS,
				 ns_to_seconds(join->poll->ended_ns -
					       MIN(oldest_ns, join->pds->batch.finished_ns)));
}

struct usage derive_usage(struct arena *arena, const struct poll_state *poll,
			  const struct device_views *views)
{
	const struct gpus_batch *gpus =
		reported_batch(poll->subjects[PER_HOST].at, gpus_collector(poll->config));
	struct usage usage = { .gpus = gpus,
			       .began_ns = poll->began_ns,
			       .memory_total_bytes = NAN };

	list_owners(arena, poll, &usage);
	for (size_t i = 0; !arena->failed && i < views->count; i++) {
		struct device_usage device = { .view = &views->at[i] };

		join_device(&(struct join){ arena, poll, &usage, .device = &device });
		arena_add(arena, &usage.devices, device);
	}
	return usage;
}
