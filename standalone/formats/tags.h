/* What influx and prometheus have in common: the tags of a series, and text facts as series. */
#pragma once

#include "snapshot.h"

/* The tag that entity->keys[@position] is the value of, or NULL if there is no such key. */
const char *series_tag(const struct entity *entity, size_t position);

struct tag {
	const char *name, *value;
	bool is_key; /* other series have it too, and it is written as there */
};

/* A series whose tags are its content: an entity's labels, or a finding. */
struct fact {
	const char *name, *help;
	VEC(struct tag) tags;
	unsigned value;
};

NAMED_VEC(facts, struct fact);

/* Gauges that stand in for a fact where a store has no labels. Influx and Prometheus drop them. */
#define REPLACED_BY_FACT (FINDING | VERSION_GAUGE)

/* Facts of one name are together. They live in @arena. */
struct facts facts_of(struct arena *arena, const struct snapshot *snapshot);
