/*
 * The counters of one port, device or QP counter set: which there are, which must be read, and the
 * common names that follow from them. It does no I/O; its owner fills in the values.
 */
#pragma once

#include <limits.h>

#include "collect/env.h"
#include "kernel/file.h"
#include "kernel/nldev.h"
#include "snapshot.h"
#include "tables/aliases.h"
#include "tables/states.h"

enum purpose {
	FOR_REPORT,
	FOR_PEAKS,
	FOR_PACKET_SHARES,
	FOR_QP_COUNTERS
};

enum counter_origin {
	FROM_DRIVER,
	FROM_STANDARD,
	FROM_EXTENDED
};

/* The sysfs directory in which a counter's file lies. */
static inline const char *counter_dir(enum counter_origin origin)
{
	return origin == FROM_DRIVER	 ? "hw_counters"
	       : origin == FROM_STANDARD ? "counters"
					 : "counters_ext";
}

#define UNTIL_A_SLOW_POLL UINT_MAX

struct counter {
	uint64_t name_hash;
	const struct metric *metric;
	enum counter_origin origin;
	bool has_file, optional, all_ones_is_absent;
	unsigned scale;
	uint64_t maximum; /* at which it saturates; 0 if it does not */
	bool shown, needed, is_traffic;
	/* The polls in a row that may skip its read, a command, while it does not move. */
	unsigned most_polls_standing;

	/* For this many more polls it is read on each, even if it may stand or fails. */
	uint64_t busy_polls;
	bool stands;		 /* in this poll it is not read, and keeps its value or its error */
	unsigned polls_standing; /* since it was last read */
	bool present;
	bool has_moved; /* in this poll */
	uint64_t value, time_ns;
	struct kept_file file;
	size_t next_taken; /* the position of the counter that followed it in the last reply */
	int error;	   /* of the last attempt to read the file */
};

/* A common name, and the counters that feed it. */
struct derivation {
	const struct alias *row; /* once chosen, it stays */
	bool settled;		 /* false while a row that may be dead has not shown which it is */
	bool needed, shown;
	VEC(struct counter *) terms;
	struct counter *fallback;
};

/* What decides which of a port's counters say something about it. */
struct port_kind {
	enum port_role role;
	bool is_ethernet, is_roce;
	bool is_copy; /* its standard counters would only repeat another port's */
};

/* Set .env and .purpose; the rest starts as zeros. */
struct counters {
	struct env *env;
	enum purpose purpose;
	struct port_kind kind;
	const struct counters *first_port; /* for a device's: while they are planned, or NULL */
	TABLE(struct counter) all;
	size_t last_taken; /* the position of the counter that a reply last gave */
	VEC(struct derivation) derivations;
	bool has_source[METRIC_COUNT]; /* for each common name */
	bool has_news;	 /* in this poll, which makes it worth reading those that stand */
	bool has_errors; /* an error counter has moved in this poll, for the first time or not */

	/* link_downed and link_error_recovery, or NULL. Valid while planned. */
	const struct counter *downs, *recoveries;
	uint64_t polls_after_clear; /* for this many more polls, no counter stands */
	bool planned;
	bool needs_driver; /* a counter FROM_DRIVER is needed */
	bool over_limit;
};

/*
 * Finds or adds a counter. *out is NULL for a name that is no reading, or is past a limit, and
 * is valid until the next call. The first origin to bring a name keeps it.
 */
int counters_add(struct counters *counters, const char *name, enum counter_origin origin,
		 struct counter **out);
struct counter *counters_find(const struct counters *counters, const char *name);
/* A counter_visitor that adds a driver's counter, with its value if it has one. */
int counters_take(void *counters, const struct nldev_counter *counter);
void counter_set(struct counters *counters, struct counter *counter, uint64_t value);
void counter_fail(struct counters *counters, struct counter *counter, int err);

static inline bool counter_is_saturated(const struct counter *counter)
{
	return counter->present && counter->maximum && counter->value == counter->maximum;
}

/* If the kind has changed, sources are chosen afresh. */
void counters_set_kind(struct counters *counters, struct port_kind kind);
/* Chooses sources and marks what is needed. Call it only with all counters added: choices last. */
int counters_plan(struct counters *counters);
/* How a common name is computed; NULL if it is the driver's own counter, or has no source. */
struct derivation *counters_derivation(const struct counters *counters, enum metric_id id);
/* Decides which counters stand in this poll, and forgets the values of the others. */
void counters_begin_poll(struct counters *counters, bool is_slow_poll);
/* Has the counter behind a common name moved in this poll? */
bool counters_have_moved(const struct counters *counters, enum metric_id id);
/* Adds the common names, then the counters, to @entity, and marks the unreadable. Needs a plan. */
void counters_report(struct counters *counters, struct entity *entity);
void counters_free(struct counters *counters);
