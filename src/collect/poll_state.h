/* What the collectors have said by the end of a poll. sched/ keeps it, and derive/ reads it. */
#pragma once

#include "base/indexed_table.h"
#include "collect/collector.h"

/* One collector's work on one subject. */
struct result {
	const struct collector *collector;
	struct batch *batch;   /* the last good one, of any age; or NULL */
	struct batch *attempt; /* a later one without a result; only its notes count */
	bool is_new;	       /* .batch came since the last report */
	bool is_fresh;	       /* and its run was not overdue */
	bool was_late;	       /* a run was overdue, and none has met the deadline since */
	bool is_standing;      /* .batch is older, and its readings stand until the next read */
	uint64_t next_read_ns; /* no run starts in a poll that begins earlier */
	uint64_t took_ns;      /* by the run of .batch, without its wait for a thread */

	bool is_pending;     /* a run has been started, and has not ended */
	bool is_running;     /* and it has a thread */
	bool is_overdue;     /* that run has outlasted its time */
	bool is_barred;	     /* no run starts, because an earlier process is still stuck in one */
	bool waits_for_rtnl; /* the run is late, or barred, only because another holds that lock */

	/* For sched/ alone. */
	struct collector_task *task;
	uint64_t next_slow_poll_ns;
	uint64_t rtnl_excuse_ends_ns;
	bool sleeps_in_driver;
	bool has_queued; /* the run under way had to wait for a thread */
	bool had_turn;	 /* in this poll */
};

struct subject {
	uint64_t key;
	struct device_id device; /* for PER_DEVICE and PER_FUNCTION */
	VEC(struct result) results;
	bool is_listed, is_complete; /* for sched/ alone */
};

/* A run that the kernel held when its process ended. */
struct stuck_run {
	uint64_t key;	 /* see run_key() */
	uint64_t thread; /* its id and its start time, as in an owner_id */
};

NAMED_VEC(stuck_runs, struct stuck_run);

struct poll_state {
	const struct config *config;
	TABLE(struct subject) subjects[SUBJECT_KINDS]; /* devices in natural order */
	uint64_t number;			       /* from 1 */
	uint64_t began_ns, ended_ns;
	uint64_t dropped_samples;
	bool ran_out;	     /* of memory or descriptors, which cost a batch */
	bool lacked_threads; /* a device's reading is late because it waited for one */
	bool too_many_processes;
	struct stuck_runs stuck_before; /* in earlier processes, by key */
};

/* The same in every process. */
static inline uint64_t run_key(const struct subject *subject, const struct collector *collector)
{
	return hash_mix(subject->key, collector_key(collector));
}

/* The PCI function at @address, or NULL. */
static inline const struct subject *function_of(const struct poll_state *poll, const char *address)
{
	return table_find(&poll->subjects[PER_FUNCTION], hash_text(address));
}

/* NULL if the subject is NULL, or the collector does not run for it. */
static inline const struct result *result_of(const struct subject *subject,
					     const struct collector *collector)
{
	for (size_t i = 0; subject && i < subject->results.count; i++)
		if (subject->results.at[i].collector == collector)
			return &subject->results.at[i];
	return NULL;
}

/* The collector's last good batch, or NULL. */
static inline const void *latest_batch(const struct subject *subject,
				       const struct collector *collector)
{
	const struct result *result = result_of(subject, collector);

	return result ? result->batch : NULL;
}

/* The same, only if it has not been reported before and came in time. */
static inline const void *fresh_batch(const struct subject *subject,
				      const struct collector *collector)
{
	const struct result *result = result_of(subject, collector);

	return result && result->is_fresh ? result->batch : NULL;
}

/* The batch whose readings go into this poll's report, or NULL. */
static inline const void *reported_batch(const struct subject *subject,
					 const struct collector *collector)
{
	const struct result *result = result_of(subject, collector);

	return result && (result->is_fresh || result->is_standing) ? result->batch : NULL;
}

/* How long a run may take. The tenth on top keeps a device near the deadline from flapping. */
static inline uint64_t time_allowed_ns(const struct config *config)
{
	return config->deadline_ns + config->deadline_ns / 10;
}
