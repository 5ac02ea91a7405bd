#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct map_slot {
	uint64_t key, value;
};

uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return hash ^ hash >> 32;
}

uint64_t hash_text(const char *text)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	return hash_mix(hash, 0);
}

/* The slot of @key, or the empty one where it would go. The table is never full. */
static struct map_slot *slot_of(const struct map *map, uint64_t key)
{
	size_t at = (size_t)hash_mix(key, 0) & (map->room - 1);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->room - 1);
	return &map->slots[at];
}

static int grow(struct map *map)
{
	struct map grown = { .count = map->count, .room = map->room ? map->room * 2 : 16 };

	grown.slots = calloc(grown.room, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->room; i++)
		if (map->slots[i].value)
			*slot_of(&grown, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = grown;
	return 0;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? slot_of(map, key)->value : 0;
}

int map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count >= map->room / 4 * 3 && !map_get(map, key) && grow(map))
		return -ENOMEM;

	struct map_slot *slot = slot_of(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){ key, value };
	return 0;
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->slots, 0, map->room * sizeof(*map->slots));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
