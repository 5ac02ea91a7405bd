/*
 * One struct metric for each counter name that the kernel has given, shared by all devices and
 * valid until names_free(). Any thread may call.
 */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/indexed_table.h"
#include "tables/metrics.h"

struct name {
	uint64_t hash;
	const struct metric *metric;
};

struct names {
	pthread_mutex_t lock; /* the rest starts as zeros */
	struct arena arena;
	TABLE(struct name) by_hash;
};

void names_free(struct names *names);
/* A common name gives its entry in metrics[]. Returns 0, -ENOMEM, or -E2BIG past a limit. */
int names_find(struct names *names, const char *name, const struct metric **out);
