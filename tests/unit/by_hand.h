/* Reports made by hand, for the tests of the views. */
#pragma once

#include "configure.h"
#include "format.h"
#include "view/grid.h"

static struct snapshot report;

static inline struct entity *add(enum entity_kind kind, const char *key, const char *second_key)
{
	struct entity *entity = entity_new(&report.entities, &report.arena, kind);

	entity->keys[0] = key;
	entity->keys[1] = second_key;
	return entity;
}

/* A group's totals, or with a @device its share there. */
static inline struct entity *add_group(enum grouping grouping, const char *key, const char *device)
{
	struct entity *group = add(device ? ENTITY_GROUP_DEVICE : ENTITY_GROUP, key, device);

	group->grouping = grouping;
	return group;
}

static inline struct entity *add_process(unsigned pid, const char *name)
{
	struct entity *process = add_group(BY_PID, arena_printf(&report.arena, "%u", pid), NULL);

	entity_add_number(process, "pid", pid);
	entity_add_text(process, "name", name);
	return process;
}

/* A gauge's value, or a counter's rate. */
static inline void set(struct entity *entity, enum metric_id id, double value)
{
	entity_add_reading(entity, (struct reading){ .metric = &metrics[id], .value = value });
}

static inline void count(struct entity *entity, const struct metric *metric, uint64_t total,
			 double rate)
{
	entity_add_reading(entity,
			   (struct reading){ .metric = metric, .total = total, .value = rate });
}

/* Returns what a writer makes of the report, and empties that. */
static inline struct buffer written(void (*write)(struct buffer *, const struct page *),
				    const char *const *lines, struct screen screen)
{
	struct config config = configured(lines, true);
	struct buffer out = { 0 };

	report.device_count = 1;
	write(&out, &(struct page){ &report, &config, .host = "node1", .screen = screen,
				    .lists_readings = config.metrics.count });
	config_free(&config);
	arena_free(&report.arena);
	report = (struct snapshot){ 0 };
	put_char(&out, '\0');
	assert_false(out.failed);
	return out;
}

static inline void rise(struct entity *entity, const struct metric *metric, uint64_t amount)
{
	entity_add_reading(entity, (struct reading){ .metric = metric, .rise = amount });
}

static inline struct entity *add_port(const char *device, unsigned number)
{
	struct entity *port = add(ENTITY_PORT, device, arena_printf(&report.arena, "%u", number));

	entity_add_number(port, "port", number);
	return port;
}

static inline void add_finding(enum health severity, const char *device, unsigned port,
			       const char *text)
{
	enum entity_kind kind = port ? ENTITY_PORT : device ? ENTITY_DEVICE : ENTITY_HOST;

	arena_add(
		&report.arena, &report.findings,
		(struct finding){ "rule", severity, kind, device, port, "in brief", .text = text });
	report.health = severity > report.health ? severity : report.health;
}
