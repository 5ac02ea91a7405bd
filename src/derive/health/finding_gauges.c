#include "derive/health/finding_gauges.h"

static int add_shown(struct shown_findings *shown, const struct rule *rule, const char *device,
		     const uint64_t *port)
{
	struct shown_finding added = { .rule = rule };

	text_copy(added.device, sizeof(added.device), device ? device : "");
	if (port)
		text_put_u64(added.port, *port);
	return vec_add(shown, added);
}

static int recall_past(struct shown_findings *shown, const struct past *past, const char *device,
		       const uint64_t *port)
{
	vec_each(finding, &past->findings)
		if (finding->severity && add_shown(shown, &rules[finding->rule], device, port))
			return -ENOMEM;
	return 0;
}

int finding_gauges_recall(struct shown_findings *shown, const struct records *records)
{
	int err = recall_past(shown, &records->host, NULL, NULL);

	vec_each(adapter, &records->adapters) {
		err |= recall_past(shown, &adapter->past, adapter->name, NULL);
		vec_each(port, &adapter->ports)
			err |= recall_past(shown, &port->past, adapter->name, &port->number);
	}
	return err;
}

static bool is_key(const char *key, const char *text)
{
	return strcmp(key ? key : "", text) == 0;
}

/* A store also gets the gauge of a subject that has left. Other reports have the finding itself. */
static struct entity *subject_of(struct snapshot *snapshot, const struct config *config,
				 const struct shown_finding *finding)
{
	enum entity_kind kind = *finding->port	   ? ENTITY_PORT
				: *finding->device ? ENTITY_DEVICE
						   : ENTITY_HOST;

	vec_each(each, &snapshot->entities)
		if ((*each)->kind == kind && is_key((*each)->keys[0], finding->device) &&
		    is_key((*each)->keys[1], finding->port))
			return *each;
	if (config->detailed)
		return NULL;

	struct entity *entity = entity_new(&snapshot->entities, &snapshot->arena, kind);

	entity->keys[0] = arena_text(&snapshot->arena, finding->device);
	entity->keys[1] = *finding->port ? arena_text(&snapshot->arena, finding->port) : NULL;
	return entity;
}

static void add_gauge(struct snapshot *snapshot, const struct config *config,
		      const struct shown_finding *finding, enum health severity)
{
	const struct metric *gauge = &finding->rule->gauge;
	struct entity *entity = config_selects(config, gauge->name, gauge->flags)
					? subject_of(snapshot, config, finding)
					: NULL;

	if (!entity)
		return;
	vec_each(reading, &entity->readings)
		if (reading->metric == gauge)
			return;
	entity_add_reading(entity, (struct reading){ gauge, .value = severity });
}

void derive_finding_gauges(struct snapshot *snapshot, const struct config *config,
			   struct shown_findings *shown)
{
	struct shown_findings now = { 0 };

	vec_each(finding, &snapshot->findings) {
		const uint64_t *port =
			finding->kind == ENTITY_PORT ? &(uint64_t){ finding->port } : NULL;

		if (add_shown(&now, rule_find(finding->rule), finding->device, port))
			snapshot->arena.failed = true;
		else
			add_gauge(snapshot, config, vec_last(&now), finding->severity);
	}
	if (config->judges_health)
		vec_each(earlier, shown)
			add_gauge(snapshot, config, earlier, HEALTH_FINE);
	/* After a lost snapshot the zeros are still due. */
	if (snapshot->arena.failed) {
		vec_free(&now);
		return;
	}
	vec_free(shown);
	*shown = now;
}
