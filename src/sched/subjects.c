#include "sched/subjects.h"

#include "sched/task.h"

static void free_subject(struct subject *subject, struct pool *pool)
{
	vec_each(result, &subject->results) {
		pool_retire(pool, (struct task *)result->task);
		batch_release(result->batch);
		batch_release(result->attempt);
	}
	vec_free(&subject->results);
}

static bool may_run(const struct collector *collector, const struct config *config,
		    const struct device_id *device)
{
	if (collector->needs_netlink && !(device && device->has_netlink))
		return false;
	return !collector->is_wanted || collector->is_wanted(config);
}

/* Finds or adds a subject, with a result for each collector that runs for it. */
static int list_subject(struct poll_state *poll, enum subject_kind kind, uint64_t key,
			const struct device_id *device)
{
	struct subject *subject = table_get(&poll->subjects[kind], key);

	if (!subject)
		return -ENOMEM;
	/* This comes first: if memory runs short below, the collectors added so far still run. */
	if (device)
		subject->device = *device;
	for (const struct collector *const *each = collectors; !subject->is_complete && *each;
	     each++)
		if ((*each)->per == kind && !result_of(subject, *each) &&
		    may_run(*each, poll->config, device) &&
		    vec_add(&subject->results, (struct result){ .collector = *each }))
			return -ENOMEM;
	subject->is_listed = subject->is_complete = true;
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct subject *)a)->device.name,
			  ((const struct subject *)b)->device.name);
}

static int list_devices(struct poll_state *poll)
{
	const struct batch *batch = latest_batch(poll->subjects[PER_HOST].at, &discovery_collector);
	bool has_changed = false;
	int err = 0;

	for (size_t i = 0; batch && i < batch->devices.count; i++) {
		const struct device_id *device = &batch->devices.at[i];
		const struct subject *known = table_find(&poll->subjects[PER_DEVICE], device->key);

		has_changed |= !known || strcmp(known->device.name, device->name) != 0;
		err = list_subject(poll, PER_DEVICE, device->key, device) ? -ENOMEM : err;
	}
	if (!has_changed)
		return err;
	table_sort(&poll->subjects[PER_DEVICE], by_name);

	const struct subject *last = NULL;

	/* A list made during a rename can hold a name twice. */
	vec_each(subject, &poll->subjects[PER_DEVICE]) {
		subject->is_listed &= !last || by_name(last, subject) != 0;
		last = subject->is_listed ? subject : last;
	}
	return err;
}

/* Lists the functions that a batch names, and adds its processes or users to @keys. */
static int take_found(struct poll_state *poll, const struct batch *batch, struct keys *keys)
{
	vec_each(function, &batch->devices)
		if (list_subject(poll, PER_FUNCTION, function->key, function))
			return -ENOMEM;
	vec_each(key, &batch->keys)
		if (vec_add(keys, *key))
			return -ENOMEM;
	return 0;
}

/*
 * Lists the functions, processes or users that the latest batches name. A function leaves the list
 * with its device. If it is then found on the bus, or under a new registration, it is a new subject
 * and so is asked at once: a fatal error may be what took the device away.
 */
static int list_found(struct poll_state *poll, enum subject_kind kind)
{
	struct keys keys = { 0 };
	int err = 0;

	if (kind != PER_FUNCTION && !poll->config->wants_owners)
		return 0;
	for (enum subject_kind earlier = 0; earlier < kind; earlier++)
		vec_each(finder, &poll->subjects[earlier])
			vec_each(result, &finder->results)
				if (!err && result->collector->finds == kind && result->batch)
					err = take_found(poll, result->batch, &keys);
	/* An owner_id starts with the start time, so the youngest processes are left out. */
	keys_sort(&keys);
	if (kind == PER_PROCESS)
		poll->too_many_processes = keys.count > LIMIT_PROCESSES;
	for (size_t i = 0; !err && i < keys.count && i < LIMIT_PROCESSES; i++)
		err = list_subject(poll, kind, keys.at[i], NULL);
	vec_free(&keys);
	return err;
}

static bool has_pending_run(const struct subject *subject)
{
	vec_each(result, &subject->results)
		if (result->is_pending)
			return true;
	return false;
}

int subjects_follow(struct poll_state *poll, enum subject_kind kind, struct pool *pool)
{
	/* A function may come back, and a second run would only be stuck behind the first. */
	vec_each(subject, &poll->subjects[kind])
		subject->is_listed = kind == PER_FUNCTION && has_pending_run(subject);

	int err = kind == PER_HOST     ? list_subject(poll, kind, 0, NULL)
		  : kind == PER_DEVICE ? list_devices(poll)
				       : list_found(poll, kind);

	if (!err)
		table_drop(&poll->subjects[kind], old, !old->is_listed, free_subject(old, pool));
	return err;
}

void subjects_free(struct poll_state *poll, struct pool *pool)
{
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++) {
		vec_each(subject, &poll->subjects[kind])
			free_subject(subject, pool);
		table_free(&poll->subjects[kind]);
	}
}
