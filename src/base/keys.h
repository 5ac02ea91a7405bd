/* Sorted lists of numbers, and searching anything that is sorted by a leading one. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

NAMED_VEC(keys, uint64_t);

/* For bsearch() and qsort() on keys, and on structs that start with one. */
static inline int compare_keys(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

#define find_keyed(list, key)                                                                      \
	((list)->count                                                                             \
		 ? (__typeof__((list)->at))bsearch(&(uint64_t){ key }, (list)->at, (list)->count,  \
						   vec_item_size(list), compare_keys)              \
		 : NULL)

/* Sorts the keys, and removes duplicates. */
static inline void keys_sort(struct keys *keys)
{
	size_t kept = 0;

	vec_sort(keys, compare_keys);
	vec_each(key, keys)
		if (!kept || keys->at[kept - 1] != *key)
			keys->at[kept++] = *key;
	keys->count = kept;
}
