#include "derive/merge.h"

#include "collect/device/identity.h"

static bool same_key(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static struct entity *find(struct snapshot *snapshot, size_t first, const struct subject *subject,
			   const struct entity *from, bool may_add)
{
	const char *device = subject->device.name;
	const char *key = *device ? device : from->keys[0];

	for (size_t i = first; i < snapshot->entities.count; i++) {
		struct entity *entity = snapshot->entities.at[i];

		if (entity->kind == from->kind && same_key(entity->keys[0], key) &&
		    same_key(entity->keys[1], from->keys[1]))
			return entity;
	}
	if (!may_add)
		return NULL;

	struct entity *entity = entity_new(&snapshot->entities, &snapshot->arena, from->kind);

	entity->keys[0] = key;
	entity->keys[1] = from->keys[1];
	entity_add_text(entity, "device", device);
	return entity;
}

/* The device's entity is the first of its subject's. */
static uint64_t identity_of(const struct snapshot *snapshot, size_t first)
{
	const char *id =
		first < snapshot->entities.count ? adapter_id(snapshot->entities.at[first]) : "";

	return *id ? hash_text(id) : 0;
}

/* Of two labels with one name, the first stands. An entity's first batch needs no search. */
static void add_labels(struct entity *entity, const struct entity *from)
{
	bool has_only_device = entity->labels.count == (entity_label(entity, "device") ? 1 : 0);

	if (!arena_reserve(entity->arena, &entity->labels, from->labels.count))
		return;
	vec_each(label, &from->labels)
		if (has_only_device || !entity_label(entity, label->name))
			entity_add_label(entity, *label);
}

/* Returns where the added readings begin, or NULL when memory is short. */
static struct reading *add_readings(struct entity *entity, const struct entity *from,
				    uint64_t time_ns)
{
	size_t spare = entity->readings.count ? 0 : SPARE_READINGS;

	if (!arena_reserve(entity->arena, &entity->readings, from->readings.count + spare))
		return NULL;

	struct reading *added = &entity->readings.at[entity->readings.count];

	memcpy(added, from->readings.at, from->readings.count * sizeof(*added));
	for (size_t i = 0; i < from->readings.count; i++)
		if (!added[i].time_ns)
			added[i].time_ns = time_ns;
	entity->readings.count += from->readings.count;
	return added;
}

static void merge_readings(struct entity *entity, const struct entity *from,
			   const struct result *result, uint64_t time_ns, struct counted_on source,
			   struct rates *rates)
{
	struct reading *added = add_readings(entity, from, time_ns);
	uint64_t key = hash_mix((uintptr_t)result->collector, entity->kind);

	for (size_t i = 0; i < LENGTH(entity->keys) && entity->keys[i]; i++)
		key = hash_mix(key, hash_text(entity->keys[i]));
	entity->arena->failed |=
		!added || rates_apply(rates, key, source, added, from->readings.count);
	/* Stores refuse a time that they already have. */
	for (size_t i = 0; added && result->is_standing && i < from->readings.count; i++)
		added[i].time_ns = time_ns;
}

static void merge_batch(struct snapshot *snapshot, size_t first, const struct subject *subject,
			const struct result *result, const struct batch *batch, struct rates *rates)
{
	bool has_readings = result->is_fresh || result->is_standing;
	uint64_t time_ns = result->is_standing ? rates->poll_began_ns : batch->finished_ns;

	vec_each(each, &batch->entities) {
		const struct entity *from = *each;
		struct entity *entity = find(snapshot, first, subject, from, has_readings);

		if (!entity)
			continue;
		add_labels(entity, from);
		vec_each(metric, &from->unreadable)
			entity_add_unreadable(entity, *metric);
		if (result->collector->is_sampler) {
			vec_each(gauge, &from->readings)
				entity_raise_gauge(entity, gauge->metric->id, gauge->value);
		} else if (has_readings && from->readings.count) {
			struct counted_on source = { subject->key, identity_of(snapshot, first) };

			merge_readings(entity, from, result, time_ns, source, rates);
		}
	}
}

void merge_subject(struct snapshot *snapshot, size_t first, const struct subject *subject,
		   struct rates *rates)
{
	vec_each(result, &subject->results)
		for (const struct batch *batch = result->batch; batch; batch = batch->earlier)
			merge_batch(snapshot, first, subject, result, batch, rates);
}

void merge_device(struct snapshot *snapshot, size_t first, const struct poll_state *poll,
		  const struct subject *device, struct rates *rates)
{
	const struct batch *identity = latest_batch(device, &identity_collector);
	const struct subject *function = identity && identity->devices.count
						 ? function_of(poll, identity->devices.at[0].name)
						 : NULL;

	merge_subject(snapshot, first, device, rates);
	for (size_t i = 0; function && i < function->results.count; i++)
		if (function->results.at[i].batch)
			merge_batch(snapshot, first, device, &function->results.at[i],
				    function->results.at[i].batch, rates);
}
