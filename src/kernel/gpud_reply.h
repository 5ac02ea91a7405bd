/* Parsers for atopgpud's replies. They return 0, -EBADMSG or -ENOMEM. A field of -1 is unknown. */
#pragma once

#include <stdint.h>

#include "base/limits.h"
#include "base/vec.h"

struct gpud_type {
	char bus_id[32];
	char name[96];
};

/* The sums grow with each of the daemon's scans, which .samples counts. */
struct gpud_use {
	int64_t busy_percent, memory_busy_percent; /* the latest; -1 for a process in API 2 */
	int64_t busy_sum, memory_busy_sum;	   /* -1 for a process in API 1 */
	int64_t used_kib, total_kib;
	int64_t samples;
	uint32_t gpu;
	uint32_t pid; /* 0 for the GPU itself */
};

NAMED_VEC(gpud_types, struct gpud_type);

NAMED_VEC(gpud_uses, struct gpud_use);

/* Both empty @out first; the caller frees it with vec_free(), also after a failure. */
int gpud_parse_types(const char *text, struct gpud_types *out);
/* Gives each of exactly @gpus GPUs, followed by its active processes. */
int gpud_parse_uses(const char *text, unsigned version, size_t gpus, struct gpud_uses *out);
