/*
 * The threads that run tasks. A task can get stuck in the kernel, so the pool adds threads while
 * tasks wait for one, keeps them while they are needed, and never has to join any.
 *
 * All calls are for the one thread that polls.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With the caller's and the ticker's, no more than 64. */
#define POOL_MOST_THREADS 60
#define POOL_NARROW_LANE_THREADS 16

/* Tasks of one lane take turns in the order in which they were started. */
enum {
	LANE_PROMPT,
	LANE_SLOW,	  /* comes last, and leaves an eighth of the threads to the others */
	LANE_FIRST_NARROW /* this and any further lanes get a few threads each */
};

enum task_state {
	TASK_IDLE,
	TASK_QUEUED,
	TASK_RUNNING
};

/* Embedded at the start of a task's own data, which only .run touches while the task is busy. */
struct task {
	void (*run)(struct task *task);
	void (*free)(struct task *task); /* on any thread */

	atomic_uint tid; /* of the thread that last ran it */

	/* The rest is the pool's, under its lock. */
	enum task_state state;
	uint64_t since_ns; /* in that state */
	size_t lane;
	bool retired;
	uint64_t round; /* in which it was started; 0 if nobody waits for it */
	struct task *next, *next_repeated;
};

struct pool;

/*
 * Repeated tasks run every @tick_ns, which is 0 if there will be none. @release runs after
 * pool_stop(), on whichever thread is last, and frees what tasks share. Not after a failure here.
 */
int pool_new(size_t lanes, uint64_t tick_ns, void (*release)(void *shared), void *shared,
	     struct pool **out);
/* Retire all tasks first. Waits a moment for those that run; false if it had to abandon any. */
bool pool_stop(struct pool *pool);

/* From here on pool_wait() disregards the tasks started so far. */
void pool_begin_round(struct pool *pool);
enum task_state pool_state(struct pool *pool, const struct task *task, uint64_t *since_ns);
/* Does nothing if the task is still busy. */
void pool_start(struct pool *pool, struct task *task, size_t lane);
/* Starts the task on every tick at which it is not busy. */
void pool_repeat(struct pool *pool, struct task *task);
/* Frees the task, at once or when it returns. Accepts NULL. */
void pool_retire(struct pool *pool, struct task *task);
/* Adds threads for tasks that have waited. True once this round's are done; false at @until_ns. */
bool pool_wait(struct pool *pool, uint64_t until_ns);
