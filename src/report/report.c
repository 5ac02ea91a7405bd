#include "report/build.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

const struct label *entity_label(const struct entity *entity, const char *name)
{
	vec_each(label, &entity->labels)
		if (!label->from_driver && strcmp(label->name, name) == 0)
			return label;
	return NULL;
}

const struct reading *entity_reading(const struct entity *entity, enum metric_id id)
{
	vec_each(reading, &entity->readings)
		if (reading->metric == &metrics[id])
			return reading;
	return NULL;
}

void report_reset(struct report *report)
{
	report->entities.count = report->events.count = 0;
	report->messages.count = report->findings.count = 0;
	report->device_count = 0;
	arena_reset(&report->arena);
}

void report_free(struct report *report)
{
	vec_free(&report->entities);
	vec_free(&report->events);
	vec_free(&report->messages);
	vec_free(&report->findings);
	arena_free(&report->arena);
}

struct entity *report_add(struct report *report, enum entity_kind kind, size_t labels,
			  size_t readings)
{
	struct arena *arena = &report->arena;
	struct entity *entity =
		arena_copy(arena, &(struct entity){ .kind = kind }, sizeof(*entity));

	if (entity && slice_reserve(arena, &entity->labels, labels) &&
	    slice_reserve(arena, &entity->readings, readings) &&
	    vec_add(&report->entities, entity) == 0)
		return entity;
	arena->failed = true;
	return NULL;
}

const char *report_number(struct report *report, uint64_t number)
{
	char text[NUMBER_SIZE];

	text_put_u64(text, number);
	return arena_text(&report->arena, text);
}

const char *report_text(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = arena_message(&report->arena, format, args);

	va_end(args);
	return text;
}

void report_event(struct report *report, enum severity severity, const struct entity *entity,
		  const struct metric *metric, const char *text)
{
	if (vec_add(&report->events, (struct event){ severity, entity, metric, text }))
		report->arena.failed = true;
}

void add_label(struct entity *entity, struct label label)
{
	if (entity)
		entity->labels.at[entity->labels.count++] = label;
}

void add_text(struct entity *entity, const char *name, const char *text)
{
	if (text && *text)
		add_label(entity, (struct label){ .name = name, .text = text });
}

void add_number(struct entity *entity, const char *name, enum label_type type, uint64_t number)
{
	add_label(entity, (struct label){ .name = name, .number = number, .type = type });
}

void add_gauge(struct entity *entity, const struct config *config, enum metric_id id, double value)
{
	if (config->wanted[id] && !isnan(value))
		add_reading(entity, (struct reading){ .metric = &metrics[id], .value = value });
}

void add_reading(struct entity *entity, struct reading reading)
{
	if (entity)
		entity->readings.at[entity->readings.count++] = reading;
}
