/*
 * An array whose items can also be found by key. Each item starts with its uint64_t key. All zeros
 * is an empty table. vec_each() walks it, and adding may move the items.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

struct table {
	void *at;
	size_t count, room;
	uint32_t *slots; /* twice .room of them: an item's position counted from 1, or 0 */
};

#define TABLE(type)                                                                                \
	union {                                                                                    \
		struct table any;                                                                  \
		VEC(type);                                                                         \
	}

/* The item with this key, or NULL. */
#define table_find(table, key)                                                                     \
	((__typeof__((table)->at))table_find_item(&(table)->any, vec_item_size(table), key))
/* The same, but adds a zeroed item with the key if there is none. NULL when out of memory. */
#define table_get(table, key)                                                                      \
	((__typeof__((table)->at))table_get_item(&(table)->any, vec_item_size(table), key))
/* Removes each @item for which @condition holds. An expression after it frees what that owns. */
#define table_drop(table, item, condition, ...)                                                    \
	do {                                                                                       \
		size_t kept = 0, had = (table)->count;                                             \
		vec_each(item, table) {                                                            \
			if (condition) {                                                           \
				__VA_ARGS__;                                                       \
				continue;                                                          \
			}                                                                          \
			(table)->at[kept++] = *(item);                                             \
		}                                                                                  \
		if (((table)->count = kept) != had)                                                \
			table_reindex(&(table)->any, vec_item_size(table));                        \
	} while (0)
#define table_sort(table, compare)                                                                 \
	(vec_sort(table, compare), table_reindex(&(table)->any, vec_item_size(table)))
#define table_free(table) (vec_free(table), free((table)->any.slots), (table)->any.slots = NULL)

void table_reindex(struct table *table, size_t item_size);
void *table_find_item(const struct table *table, size_t item_size, uint64_t key);
void *table_get_item(struct table *table, size_t item_size, uint64_t key);
