#include "entity.h"

#include <math.h>

#include "tables/aliases.h"

bool reading_feeds(const struct reading *source, const struct reading *common)
{
	for (const struct alias *row = aliases; row < aliases + alias_count; row++)
		if (row->common == common->metric->id && alias_has_term(row, source->metric->name))
			return true;
	return false;
}

const struct label *entity_label(const struct entity *entity, const char *name)
{
	vec_each(label, &entity->labels)
		if (*label->name == *name && !label->from_driver &&
		    (label->name == name || strcmp(label->name, name) == 0))
			return label;
	return NULL;
}

const char *entity_text(const struct entity *entity, const char *name)
{
	const struct label *label = entity_label(entity, name);

	return label ? label->text : "";
}

struct reading *entity_reading(const struct entity *entity, enum metric_id id)
{
	const struct metric *metric = &metrics[id];

	/* A port's gauges lie behind its many counters, and most searches for one find nothing. */
	if (metric->kind == METRIC_GAUGE) {
		struct reading *readings = entity->readings.at;

#pragma GCC unroll 8
		for (size_t i = entity->readings.count; i > 0; i--)
			if (readings[i - 1].metric == metric)
				return &readings[i - 1];
		return NULL;
	}
	vec_each(reading, &entity->readings)
		if (reading->metric == metric)
			return reading;
	return NULL;
}

const char *entity_name(struct arena *arena, const struct entity *entity)
{
	return entity->keys[1] ? arena_printf(arena, "%s:%s", entity->keys[0], entity->keys[1])
			       : entity->keys[0];
}

const char *adapter_id(const struct entity *device)
{
	return entity_text(device, entity_label(device, "pci") ? "pci" : "node_guid");
}

bool entity_has_role(const struct entity *port, enum port_role role)
{
	const struct label *label = entity_label(port, "role");

	return label && strcmp(label->text, port_role_name(role)) == 0;
}

double entity_value(const struct entity *entity, enum metric_id id)
{
	const struct reading *reading = entity_reading(entity, id);

	return reading && !reading->is_saturated ? reading->value : NAN;
}

struct entity *entity_new(struct entities *list, struct arena *arena, enum entity_kind kind)
{
	list->spare = (struct entity){ .kind = kind, .arena = arena };

	struct entity *entity = arena_copy(arena, &list->spare, sizeof(*entity));

	if (!entity)
		return &list->spare;
	arena_add(arena, list, entity);
	return entity;
}

void entity_add_label(struct entity *entity, struct label label)
{
	arena_add(entity->arena, &entity->labels, label);
}

void entity_add_text(struct entity *entity, const char *name, const char *text)
{
	if (text && *text)
		entity_add_label(entity, (struct label){ .name = name, .text = text });
}

void entity_add_number(struct entity *entity, const char *name, uint64_t number)
{
	entity_add_label(entity, (struct label){ name, .number = number, .type = LABEL_UNSIGNED });
}

void entity_add_reading(struct entity *entity, struct reading reading)
{
	arena_add(entity->arena, &entity->readings, reading);
}

void entity_add_gauge(struct entity *entity, enum metric_id id, double value)
{
	if (!isnan(value))
		entity_add_reading(entity, (struct reading){ &metrics[id], .value = value });
}

void entity_sum_gauge(struct entity *entity, enum metric_id id, double term)
{
	struct reading *gauge = entity_reading(entity, id);

	if (!gauge)
		entity_add_gauge(entity, id, term);
	else if (!isnan(term))
		gauge->value += term;
}

void entity_raise_gauge(struct entity *entity, enum metric_id id, double value)
{
	struct reading *gauge = entity_reading(entity, id);

	if (!gauge)
		entity_add_gauge(entity, id, value);
	else if (value > gauge->value)
		gauge->value = value;
}
