/*
 * What one poll found, as the front ends see it: entities with labels and readings, events, and
 * messages for a log. Only what was selected and could be read is there. Texts are raw bytes.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"
#include "config/config.h"
#include "worker/batch.h"

/* Entities come in this order, but each group is followed by its own ENTITY_GROUP_DEVICEs. */
enum entity_kind {
	ENTITY_PORT,
	ENTITY_DEVICE,
	ENTITY_GROUP,
	ENTITY_GROUP_DEVICE,
	ENTITY_QP,
	ENTITY_GPU,
	ENTITY_HOST,
	ENTITY_HUGEPAGES,
};

enum label_type {
	LABEL_TEXT,
	LABEL_UNSIGNED,
	LABEL_SIGNED,
	LABEL_INDEXES, /* a bit for each */
};

struct label {
	const char *name;
	const char *text;
	uint64_t number;
	enum label_type type;
	uint8_t hex_bits; /* not 0 for a number that reads best in hex, at this width */
	bool from_driver; /* these come last */
};

struct reading {
	const struct metric *metric;
	double value;	      /* a gauge's; or a counter's rate a second, NAN if it has none */
	uint64_t total, rise; /* a counter's; it rose by that much where it has a rate */
	bool at_ceiling;      /* it can count no further, so its rate is not to be believed */
	bool flagged;	      /* and it is the one to name as such */
};

struct entity {
	enum entity_kind kind;
	enum grouping grouping; /* a group's */
	bool departed;		/* it has left; its gauges come once more, as 0 */
	const char *keys[2];	/* what tells it from others of its kind; see report/series.h */
	SLICE(struct label) labels;
	SLICE(struct reading) readings;
};

enum severity {
	SEVERITY_OKAY,
	SEVERITY_WARNING,
	SEVERITY_FAILURE
};

/* A change, told once. */
struct event {
	enum severity severity;
	const struct entity *entity;
	const struct metric *metric;
	const char *text;
};

/* A fault that has appeared (SEVERITY_WARNING) or cleared (SEVERITY_OKAY), told once. */
struct message {
	enum severity severity;
	const char *text;
};

struct report {
	uint64_t time_ns; /* since the epoch */
	bool has_rates;	  /* false for the first */
	size_t device_count;
	VEC(struct entity *) entities;
	VEC(struct event) events;
	VEC(struct message) messages;
	VEC(struct note) findings; /* with --check */
	struct arena arena;
};

/* Both return NULL for what the entity lacks. */
const struct label *entity_label(const struct entity *entity, const char *name);
const struct reading *entity_reading(const struct entity *entity, enum metric_id id);
