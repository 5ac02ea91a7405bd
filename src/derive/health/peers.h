/* The one comparison of a value with those of its peers: like ports on a node, or like nodes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros where there is no value. A text takes part by its hash. */
struct peers {
	size_t count;
	uint64_t usual; /* the commonest value; of several such, the highest */
	size_t with_usual;
	uint64_t median, highest;
};

/* Sorts @values. */
struct peers peers_compare(uint64_t *values, size_t count);

/* Of two that differ, neither is the odd one. */
static inline bool peers_are_enough(const struct peers *peers)
{
	return peers->count >= 3;
}

static inline bool peers_agree(const struct peers *peers)
{
	return peers_are_enough(peers) && 2 * peers->with_usual > peers->count;
}
