#include "sched/subjects.h"

static bool drop_unlisted(void *item, void *pool)
{
	struct subject *subject = item;

	if (subject->is_listed)
		return false;
	vec_each(result, &subject->results) {
		pool_retire(pool, (struct task *)result->task);
		batch_release(result->batch);
		batch_release(result->attempt);
	}
	vec_free(&subject->results);
	return true;
}

/* Finds or adds a subject, with a result for each collector that runs for it. */
static int list_subject(struct poll_state *poll, enum subject_kind kind, uint64_t key,
			const struct device_id *device)
{
	struct subject *subject = table_find(&poll->subjects[kind], key);
	bool is_new = !subject;

	if (is_new && !(subject = table_get(&poll->subjects[kind], key)))
		return -ENOMEM;
	for (const struct collector *const *each = collectors; is_new && *each; each++)
		if ((*each)->per == kind &&
		    (!(*each)->needs_netlink || (device && device->has_netlink)) &&
		    (!(*each)->is_wanted || (*each)->is_wanted(poll->config)) &&
		    vec_add(&subject->results, (struct result){ .collector = *each }))
			return -ENOMEM;
	if (device)
		subject->device = *device;
	subject->is_listed = true;
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct subject *)a)->device.name,
			  ((const struct subject *)b)->device.name);
}

static int list_devices(struct poll_state *poll, const struct batch *batch)
{
	bool has_changed = false;
	int err = 0;

	vec_each(device, &batch->devices) {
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

static int list_found(struct poll_state *poll, enum subject_kind kind, const struct subject *finder,
		      struct keys *keys)
{
	int err = 0;

	vec_each(result, &finder->results) {
		if (result->collector->finds != kind || !result->batch)
			continue;
		if (kind == PER_DEVICE)
			return list_devices(poll, result->batch);
		vec_each(key, &result->batch->keys)
			err = err ? err : vec_add(keys, *key);
	}
	return err;
}

int subjects_follow(struct poll_state *poll, enum subject_kind kind, struct pool *pool)
{
	struct keys keys = { 0 };
	int err = kind == PER_HOST ? vec_add(&keys, 0) : 0;

	vec_each(subject, &poll->subjects[kind])
		subject->is_listed = false;
	for (enum subject_kind from = 0; kind != PER_HOST && from < SUBJECT_KINDS; from++)
		for (size_t i = 0; !err && from != kind && i < poll->subjects[from].count; i++)
			err = list_found(poll, kind, &poll->subjects[from].at[i], &keys);

	bool is_complete = !err || kind == PER_DEVICE;

	/* An owner_id starts with the start time, so the youngest processes are left out. */
	keys_sort(&keys);
	if (kind == PER_PROCESS)
		poll->too_many_processes = keys.count > LIMIT_PROCESSES;
	for (size_t i = 0; i < keys.count && i < LIMIT_PROCESSES; i++)
		err = list_subject(poll, kind, keys.at[i], NULL) ? -ENOMEM : err;
	vec_free(&keys);
	if (is_complete)
		table_drop(&poll->subjects[kind], drop_unlisted, pool);
	return err;
}

void subjects_free(struct poll_state *poll, struct pool *pool)
{
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++) {
		vec_each(subject, &poll->subjects[kind])
			subject->is_listed = false;
		table_drop(&poll->subjects[kind], drop_unlisted, pool);
		table_free(&poll->subjects[kind]);
	}
}
