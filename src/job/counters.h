/*
 * The counters of one port, device or counter set: which there are, which must be read, and the
 * common names that follow from them. It does no I/O; its owner fills in the values.
 */
#pragma once

#include "base/failure.h"
#include "source/file.h"
#include "source/nldev.h"
#include "tables/aliases.h"
#include "worker/env.h"

enum purpose {
	FOR_REPORT,
	FOR_PEAKS,
	FOR_SETS
};
enum origin {
	FROM_DRIVER,
	FROM_STANDARD,
	FROM_EXTENDED,
	FROM_NETDEV
};

struct counter {
	const struct metric *metric;
	enum origin origin;
	uint16_t slot;
	bool has_file, optional, all_ones_is_absent;
	unsigned scale;
	uint64_t ceiling; /* 0 for none */
	bool shown, needed;

	bool present; /* in this poll */
	uint64_t value;
	struct kept_file file;
	struct backoff retry;
	int error; /* of the last attempt to read the file */
};

struct derivation {
	const struct alias *row; /* once chosen, it stays */
	bool settled;		 /* false while a row that may be dead has not shown which it is */
	bool needed, shown;
	struct counter *terms[ALIAS_TERMS], *fallback;
};

/* Set .env and .purpose; the rest starts as zeros. */
struct counters {
	struct env *env;
	enum purpose purpose;
	VEC(struct counter) all;
	struct map by_name;
	struct derivation common[COMMON_COUNT];
	bool planned;
	bool needs_driver; /* a counter FROM_DRIVER is needed */
	bool over_limit;
};

struct sample {
	const struct metric *metric;
	uint64_t value;
	uint16_t slot; /* small, and the same on every poll */
	bool shown;    /* else it was read only to feed something */
	bool derived;
	bool at_ceiling;
	bool flagged; /* at its ceiling, and the one to say so: not if its source does */
};

struct samples {
	struct sample *at;
	size_t count;
};

/*
 * Finds or adds a counter. *out is NULL for a name that is no reading, or is past a limit, and
 * is valid until the next call. The first origin to bring a name keeps it.
 */
int counters_add(struct counters *counters, const char *name, enum origin origin,
		 struct counter **out);
struct counter *counters_find(const struct counters *counters, const char *name);
/* A counter_visitor that adds a driver's counter, with its value if it has one. */
int counters_take(void *counters, const struct nldev_counter *counter);
void counter_set(struct counter *counter, uint64_t value);

static inline bool counter_at_ceiling(const struct counter *counter)
{
	return counter->present && counter->ceiling && counter->value == counter->ceiling;
}

/* Chooses sources and marks what is needed. Call it only with all counters added: choices last. */
void counters_plan(struct counters *counters);
void counters_forget_values(struct counters *counters);
/* Puts the common names, then the counters that are present, in @arena. Needs a plan. */
struct samples counters_sample(struct counters *counters, struct arena *arena);
void counters_free(struct counters *counters);
