/*
 * The threads that run jobs. A job can get stuck in the kernel, so the pool adds threads while jobs
 * wait for one, lets them go when they are idle, and never has to join any.
 *
 * All calls are for the one thread that polls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With the caller's and the ticker's, no more than 64. */
#define POOL_MOST_THREADS 60

/* Embedded at the start of a job's own state, which only .run touches while the job is busy. */
struct job {
	void (*run)(struct job *job);
	void (*free)(struct job *job); /* on any thread */
	struct env *env;
	bool is_patient; /* a single report waits longer for it */

	/* The rest is the pool's, under its lock. */
	enum {
		JOB_IDLE,
		JOB_QUEUED,
		JOB_RUNNING
	} state;
	bool retired;
	uint64_t round; /* in which it was started; 0 if nobody waits for it */
	uint64_t queued_ns;
	struct job *next, *next_repeated;
};

struct pool;

/*
 * Repeated jobs run every @tick_ns, which is 0 if there will be none. @release runs after
 * pool_stop(), on whichever thread is last, and frees what jobs share. Not after a failure here.
 */
int pool_new(uint64_t tick_ns, void (*release)(void *shared), void *shared, struct pool **out);
/* Retire all jobs first. Waits a moment for those that run; false if it had to abandon any. */
bool pool_stop(struct pool *pool);

/* From here on pool_wait() disregards the jobs started so far. */
void pool_begin_round(struct pool *pool);
bool pool_is_busy(struct pool *pool, const struct job *job);
/* Does nothing if the job is still busy. */
void pool_start(struct pool *pool, struct job *job);
/* Starts the job on every tick at which it is not busy. */
void pool_repeat(struct pool *pool, struct job *job);
/* Frees the job, at once or when it returns. Accepts NULL. */
void pool_retire(struct pool *pool, struct job *job);
/* Returns true when this round's jobs, or only the patient ones, are done; false at @until_ns. */
bool pool_wait(struct pool *pool, bool only_patient, uint64_t until_ns);
