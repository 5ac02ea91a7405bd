#include "base/indexed_table.h"

#include <string.h>

static uint64_t *item_at(const struct table *table, size_t item_size, size_t index)
{
	return (void *)((char *)table->at + index * item_size);
}

/* The slot of @key, or the empty one where it would go. Half of the slots are always empty. */
static uint32_t *slot_of(const struct table *table, size_t item_size, uint64_t key)
{
	size_t mask = 2 * table->room - 1, at = (size_t)hash_mix(key, 0) & mask;

	while (table->slots[at] && *item_at(table, item_size, table->slots[at] - 1) != key)
		at = (at + 1) & mask;
	return &table->slots[at];
}

void table_reindex(struct table *table, size_t item_size)
{
	if (table->room)
		memset(table->slots, 0, 2 * table->room * sizeof(*table->slots));
	for (size_t i = 0; i < table->count; i++)
		*slot_of(table, item_size, *item_at(table, item_size, i)) = (uint32_t)i + 1;
}

void *table_find_item(const struct table *table, size_t item_size, uint64_t key)
{
	uint32_t position = table->count ? *slot_of(table, item_size, key) : 0;

	return position ? item_at(table, item_size, position - 1) : NULL;
}

void *table_get_item(struct table *table, size_t item_size, uint64_t key)
{
	uint64_t *item = table_find_item(table, item_size, key);

	if (item)
		return item;
	if (table->count == table->room) {
		uint32_t *slots =
			realloc(table->slots, 2 * vec_next_room(table->room) * sizeof(*slots));

		if (!slots)
			return NULL;
		table->slots = slots;
		table->at = vec_grow(table->at, &table->room, item_size);
		if (table->count == table->room)
			return NULL;
		table_reindex(table, item_size);
	}
	item = memset(item_at(table, item_size, table->count), 0, item_size);
	*item = key;
	*slot_of(table, item_size, key) = (uint32_t)++table->count;
	return item;
}
