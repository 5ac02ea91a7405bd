/* A hash table from 64-bit keys to nonzero 64-bit values. All zeros is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
	struct map_slot *slots;
	size_t count, room;
};

/* Returns 0 for a key that is not there. */
uint64_t map_get(const struct map *map, uint64_t key);
/* Adds or replaces; @value must not be 0. Returns 0, or -ENOMEM with the map unchanged. */
int map_put(struct map *map, uint64_t key, uint64_t value);
/* Empties the map and keeps its room, so putting back no more than it held cannot fail. */
void map_clear(struct map *map);
void map_free(struct map *map);

/* Folds @value into @hash. */
uint64_t hash_mix(uint64_t hash, uint64_t value);
/* The same on every machine and in every release, because identifiers contain it. */
uint64_t hash_text(const char *text);
