#include "derive/health/blame.h"

#include <inttypes.h>

/* These rise on healthy nodes when a peer or the fabric fails. The gravest come first. */
static const enum metric_id signs_of_a_victim[] = { RETRIES_EXCEEDED, TIMEOUTS, RETRANSMITS,
						    OUT_OF_SEQUENCE, RX_PAUSE };

static const char *own_fault(const struct snapshot *snapshot)
{
	vec_each(finding, &snapshot->findings)
		if (finding->harms_jobs)
			return finding->summary;
	return NULL;
}

/* The gravest sign, where it rose the most. */
static const char *sign_of_a_victim(struct snapshot *snapshot)
{
	for (size_t i = 0; i < LENGTH(signs_of_a_victim); i++) {
		const struct entity *worst = NULL;
		uint64_t most = 0;

		vec_each(entity, &snapshot->entities) {
			const struct reading *sign = entity_reading(*entity, signs_of_a_victim[i]);

			if (((*entity)->kind == ENTITY_PORT || (*entity)->kind == ENTITY_DEVICE) &&
			    sign && sign->rise > most) {
				most = sign->rise;
				worst = *entity;
			}
		}
		if (worst)
			return arena_printf(&snapshot->arena, "%s %s +%" PRIu64,
					    entity_name(&snapshot->arena, worst),
					    metrics[signs_of_a_victim[i]].name, most);
	}
	return NULL;
}

/* Could this counter's rise have shown a fault of the link? */
static bool is_evidence(const struct metric *metric)
{
	return metric->id == LINK_DOWNS || metric->id == RX_ERRORS ||
	       metric->link_error == LINK_SYMBOL_ERROR || metric->link_error == LINK_RECOVERY;
}

/* A port whose driver was reloaded has lost all that it had counted; perfquery clears a part. */
static const char *gap_in_counters(struct arena *arena, const struct entity *port)
{
	const struct reading *blind = NULL;
	bool has_counters = false, has_rises = false;

	vec_each(reading, &port->readings) {
		if (reading->metric->kind != METRIC_COUNTER)
			continue;
		has_counters = true;
		has_rises |= reading_has_rise(reading);
		if (!blind && !reading_has_rise(reading) && is_evidence(reading->metric))
			blind = reading;
	}
	if (has_counters && !has_rises)
		return arena_printf(arena, "%s is new, or has been reset",
				    entity_name(arena, port));
	if (!blind)
		return NULL;
	return arena_printf(arena, "%s %s %s", entity_name(arena, port), blind->metric->name,
			    blind->is_saturated ? "is at its ceiling" : "has been reset");
}

void derive_blame(struct snapshot *snapshot, const struct config *config)
{
	const char *fault = own_fault(snapshot), *sign = sign_of_a_victim(snapshot);
	const char *doubt = config->judges_health ? snapshot->doubt : "health is not selected";

	vec_each(port, &snapshot->entities)
		if (!doubt && (*port)->kind == ENTITY_PORT)
			doubt = gap_in_counters(&snapshot->arena, *port);
	if (fault)
		snapshot->blame = (struct blame){ BLAME_OWN_FAULT, fault };
	else if (doubt)
		snapshot->blame = (struct blame){ BLAME_UNKNOWN, doubt };
	else
		snapshot->blame = (struct blame){ sign ? BLAME_VICTIM : BLAME_NEITHER, sign };
}
