#include "derive/derive.h"

#include <math.h>

#include "derive/alerts/memlock.h"
#include "derive/health/blame.h"
#include "derive/log.h"
#include "derive/merge.h"
#include "derive/owners/qps.h"

/* Stores take rates from times, so a snapshot has the time of the first counter that it read. */
static uint64_t time_of_first_counter(const struct snapshot *snapshot, uint64_t began_ns)
{
	uint64_t earliest_ns = UINT64_MAX;

	vec_each(entity, &snapshot->entities) {
		const struct reading *first = (*entity)->readings.at;

		if ((*entity)->kind == ENTITY_PORT && (*entity)->readings.count &&
		    first->metric->kind == METRIC_COUNTER && first->time_ns >= began_ns &&
		    first->time_ns < earliest_ns)
			earliest_ns = first->time_ns;
	}
	return earliest_ns == UINT64_MAX ? began_ns : earliest_ns;
}

static struct entity *derive_host(struct snapshot *snapshot, const struct poll_state *poll,
				  struct rates *rates, struct handover *handover)
{
	size_t first = snapshot->entities.count;
	struct entity *host = entity_new(&snapshot->entities, &snapshot->arena, ENTITY_HOST);
	struct reading dropped = { &metrics[HOST_DROPPED_SAMPLES], NAN, poll->dropped_samples,
				   .time_ns = snapshot->time_ns };

	merge_subject(snapshot, first, poll->subjects[PER_HOST].at, rates);
	if (poll->config->remembers && poll->subjects[PER_HOST].count)
		since_compare(handover, poll->subjects[PER_HOST].at, host, host);
	snapshot->arena.failed |= rates_apply(rates, 0, (struct counted_on){ 0 }, &dropped, 1) != 0;
	entity_add_reading(host, dropped);
	return host;
}

static bool is_within(uint64_t a_ns, uint64_t b_ns, uint64_t tolerance_ns)
{
	return (a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns) <= tolerance_ns;
}

/*
 * Drops the readings that are not selected. The others take the snapshot's time, or else the
 * entity's, if that is near enough for true rates. The entity's is that of its first reading.
 */
static void finish_entity(struct entity *entity, const struct config *config, uint64_t time_ns,
			  uint64_t to_epoch_ns)
{
	uint64_t own_ns = 0, near_ns = config->interval_ns / 100;
	size_t kept = 0;

	vec_each(reading, &entity->readings) {
		uint64_t read_ns = reading->time_ns;

		if (reading->metric->scope != SCOPE_KERNEL &&
		    !config_reports(config, reading->metric->id))
			continue;
		/* A store would graph a counter at its ceiling as 0, as if all were well. */
		if (reading->is_hidden || (reading->is_saturated && !config->detailed))
			continue;
		if (!read_ns || is_within(read_ns, time_ns, near_ns))
			read_ns = time_ns;
		else if (own_ns && is_within(read_ns, own_ns, near_ns))
			read_ns = own_ns;
		if (!own_ns && reading->time_ns)
			own_ns = read_ns;
		reading->time_ns = read_ns + to_epoch_ns;
		entity->readings.at[kept++] = *reading;
	}
	entity->readings.count = kept;
	entity->time_ns = (own_ns ? own_ns : time_ns) + to_epoch_ns;
}

static void sort_by_kind(struct snapshot *snapshot)
{
	static const enum entity_kind order[] = { ENTITY_PORT,	   ENTITY_DEVICE, ENTITY_GROUP,
						  ENTITY_QP,	   ENTITY_GPU,	  ENTITY_HOST,
						  ENTITY_HUGEPAGES };
	VEC(struct entity *) all = { 0 };
	_Static_assert(LENGTH(order) + 1 == ENTITY_KINDS,
		       "each kind needs a place, but a group's devices");

	arena_copy_items(&snapshot->arena, &all, &snapshot->entities);
	snapshot->entities.count = 0;
	for (size_t i = 0; i < LENGTH(order); i++)
		vec_each(entity, &all)
			if (((*entity)->kind == ENTITY_GROUP_DEVICE ? ENTITY_GROUP
								    : (*entity)->kind) == order[i])
				snapshot->entities.at[snapshot->entities.count++] = *entity;
}

int derive(struct derive_state *state, const struct poll_state *poll, uint64_t to_epoch_ns,
	   struct snapshot *snapshot)
{
	const struct config *config = poll->config;

	arena_reset(&snapshot->arena);
	*snapshot = (struct snapshot){ .has_rates = state->time_ns, .arena = snapshot->arena };
	state->rates.poll_began_ns = poll->began_ns;

	struct device_views devices =
		derive_devices(snapshot, poll, &state->rates, &state->handover);

	snapshot->time_ns = state->time_ns = time_of_first_counter(snapshot, poll->began_ns);

	struct entity *host = derive_host(snapshot, poll, &state->rates, &state->handover);
	struct usage usage = derive_usage(&snapshot->arena, poll, &devices);

	usage.memory_total_bytes = entity_value(host, HOST_MEMORY_TOTAL_BYTES);
	derive_health(snapshot, poll, &usage, host, to_epoch_ns, state->utc_offset_s,
		      &state->records, &state->alerts);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		if (config_groups_by(config, grouping))
			derive_groups(snapshot, config, &usage, grouping, &state->groups[grouping]);
	derive_memlock(snapshot, config, &state->alerts);
	derive_qps(snapshot, &usage);
	derive_retries(snapshot, &usage, &state->retries, &state->alerts);
	if (state->handover.from.time_ns)
		derive_blame(snapshot, config, &state->records);
	derive_finding_gauges(snapshot, config, &state->shown_findings);
	rates_end_poll(&state->rates);

	vec_each(entity, &snapshot->entities)
		finish_entity(*entity, config, state->time_ns, to_epoch_ns);
	snapshot->time_ns += to_epoch_ns;
	since_set_times(&state->handover, snapshot, state->time_ns);
	sort_by_kind(snapshot);
	derive_log(snapshot, poll, &state->alerts);
	alerts_send(&state->alerts, snapshot);
	return snapshot->arena.failed ? -ENOMEM : 0;
}

void derive_free(struct derive_state *state)
{
	rates_free(&state->rates);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		groups_free(&state->groups[grouping]);
	retry_watches_free(&state->retries);
	records_free(&state->records);
	vec_free(&state->shown_findings);
	alerts_free(&state->alerts);
	since_free(&state->handover.from);
	since_free(&state->handover.to);
}
