/* From numbers to numbers, for what a test must remember. All zeros is an empty map. */
#pragma once

#include "base/indexed_table.h"
#include "unit.h"

struct map_entry {
	uint64_t key, value;
};

struct map {
	TABLE(struct map_entry) entries;
};

static inline void map_put(struct map *map, uint64_t key, uint64_t value)
{
	struct map_entry *entry = table_get(&map->entries, key);

	assert_non_null(entry);
	entry->value = value;
}

/* 0 for a key that is not there. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = table_find(&map->entries, key);

	return entry ? entry->value : 0;
}

static inline void map_free(struct map *map)
{
	table_free(&map->entries);
}
