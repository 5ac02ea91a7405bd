#include "derive/period.h"

#include "collect/netdev/rate_gauges.h"

void since_compare(struct handover *handover, const struct subject *subject,
		   const struct entity *device, struct entity *entity)
{
	/* Files hold these keys, so a later release must compute the same. */
	uint64_t entity_key = hash_mix(hash_mix(subject->key, hash_text(adapter_id(device))),
				       hash_text(entity->keys[1] ? entity->keys[1] : ""));

	vec_each(reading, &entity->readings) {
		if (reading->metric->kind != METRIC_COUNTER)
			continue;

		uint64_t key = hash_mix(entity_key, hash_text(reading->metric->name));
		const struct since_counter *before = table_find(&handover->from.counters, key);
		struct since_counter *now = table_get(&handover->to.counters, key);

		entity->arena->failed |= !now;
		if (now)
			*now = (struct since_counter){ key, reading->total, reading->origin,
						       reading->time_ns };
		if (!before || before->origin != reading->origin ||
		    before->total > reading->total || before->time_ns >= reading->time_ns)
			continue;
		reading->rise = reading->total - before->total;
		reading->value =
			(double)reading->rise / ns_to_seconds(reading->time_ns - before->time_ns);
	}
	rate_gauges_report(entity);
}

void since_set_times(struct handover *handover, struct snapshot *snapshot, uint64_t monotonic_ns)
{
	handover->to.time_ns = monotonic_ns;
	handover->to.epoch_ns = snapshot->time_ns;
	if (!handover->from.time_ns)
		return;
	snapshot->has_rates = true;
	snapshot->since_ns = handover->from.epoch_ns;
	snapshot->period_ns = monotonic_ns - handover->from.time_ns;
}

void since_free(struct since *since)
{
	table_free(&since->counters);
	vec_free(&since->stuck);
	*since = (struct since){ 0 };
}
