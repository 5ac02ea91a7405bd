/* The ports that a host should have: the values of Expect. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/limits.h"

struct expectation {
	size_t ports;
	uint64_t speed_bps; /* the least that each must have; 0 for any */
};

/* The fastest come first. All zeros is nothing expected, which differs from "0". */
struct expectations {
	struct expectation at[LIMIT_EXPECTATIONS];
	size_t count;
};

/* Adds "8x400G", "8" or a list of such. Returns 0, or -EINVAL with @list unchanged. */
int expectations_add(struct expectations *list, const char *text, char why[MESSAGE_SIZE]);

/* Was it said that a host without RDMA is fine? */
static inline bool expectations_allow_none(const struct expectations *list)
{
	return list->count && !list->at[0].ports;
}
