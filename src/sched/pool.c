#include "sched/pool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define IDLE_THREADS 4
/* The default of 8 MiB would exhaust a capped address space. */
#define STACK_BYTES ((size_t)512 * 1024)
/* Threads are added once a task has waited this long for one. */
#define PATIENCE_NS (20 * MS_NS)
/* Threads that none of this many rounds needed are let go. */
#define ROUNDS_OF_MEMORY 8
#define STOP_WAIT_NS (250 * MS_NS)

struct lane {
	struct task *first, **last;
	size_t queued, running;
};

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t has_work; /* for workers */
	pthread_cond_t settled;	 /* for the caller */
	pthread_cond_t stopped;	 /* for the ticker */

	struct task *repeated;
	uint64_t tick_ns;

	size_t workers, idle; /* idle counts those that are starting too */
	size_t kept, most;    /* an idle worker ends while there are more than .kept */
	size_t holders;	      /* the threads and the caller; the last one frees the pool */
	uint64_t round;
	size_t awaited;
	uint64_t load_ns[ROUNDS_OF_MEMORY]; /* the time that tasks ran, each up to PATIENCE_NS */
	bool stopping;

	void (*release)(void *shared);
	void *shared;
	size_t lane_count;
	struct lane lanes[];
};

static void wait_until(struct pool *pool, pthread_cond_t *condition, uint64_t until_ns)
{
	struct timespec until = ns_to_timespec(until_ns);

	pthread_cond_timedwait(condition, &pool->lock, &until);
}

static void unlock_and_leave(struct pool *pool)
{
	bool is_last = --pool->holders == 0;

	if (pool->stopping)
		pthread_cond_signal(&pool->settled);
	pthread_mutex_unlock(&pool->lock);
	if (!is_last)
		return;
	if (pool->release)
		pool->release(pool->shared);
	pthread_cond_destroy(&pool->has_work);
	pthread_cond_destroy(&pool->settled);
	pthread_cond_destroy(&pool->stopped);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

/* How many of the lane's waiting tasks may start now, if there are threads for them. */
static size_t startable(const struct pool *pool, size_t index)
{
	const struct lane *lane = &pool->lanes[index];
	size_t most = index == LANE_SLOW ? pool->most - pool->most / 8 : pool->most;
	size_t busy = pool->workers - pool->idle, room = busy < most ? most - busy : 0;

	if (index >= LANE_FIRST_NARROW && room > POOL_NARROW_LANE_THREADS - lane->running)
		room = POOL_NARROW_LANE_THREADS - lane->running;
	return MIN(lane->queued, room);
}

static struct task *next_task(const struct pool *pool)
{
	for (size_t i = 0; i < pool->lane_count; i++)
		if (i != LANE_SLOW && pool->lanes[i].first && startable(pool, i))
			return pool->lanes[i].first;
	return startable(pool, LANE_SLOW) ? pool->lanes[LANE_SLOW].first : NULL;
}

/* Returns true if a worker must be woken: for a lane's first task, as each wakes the next. */
static bool enqueue(struct pool *pool, struct task *task)
{
	struct lane *lane = &pool->lanes[task->lane];

	task->state = TASK_QUEUED;
	task->since_ns = now_ns();
	task->next = NULL;
	*lane->last = task;
	lane->last = &task->next;
	return !lane->queued++;
}

/* A worker that is woken before the unlock would go straight back to sleep on the lock. */
static void unlock_and_wake(struct pool *pool, bool has_work)
{
	pthread_mutex_unlock(&pool->lock);
	if (has_work)
		pthread_cond_signal(&pool->has_work);
}

static void dequeue(struct pool *pool, struct task *task)
{
	struct lane *lane = &pool->lanes[task->lane];
	struct task **link = &lane->first;

	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	if (!*link)
		lane->last = link;
	lane->queued--;
}

static void settle(struct pool *pool, struct task *task)
{
	task->state = TASK_IDLE;
	if (task->round == pool->round && !--pool->awaited)
		pthread_cond_signal(&pool->settled);
}

static void run_task(struct pool *pool, struct task *task, unsigned tid)
{
	dequeue(pool, task);
	task->tid = tid;
	task->state = TASK_RUNNING;
	task->since_ns = now_ns();
	pool->lanes[task->lane].running++;
	pool->idle--;
	unlock_and_wake(pool, next_task(pool));
	task->run(task);
	pthread_mutex_lock(&pool->lock);

	uint64_t took_ns = now_ns() - task->since_ns;

	pool->lanes[task->lane].running--;
	if (task->round)
		pool->load_ns[pool->round % ROUNDS_OF_MEMORY] += MIN(took_ns, PATIENCE_NS);
	else /* Slow repeated tasks could keep the prompt lane full, and starve the slow one. */
		task->lane = took_ns < pool->tick_ns / 10 ? LANE_PROMPT : LANE_SLOW;
	settle(pool, task);
	if (task->retired) {
		pthread_mutex_unlock(&pool->lock);
		task->free(task);
		pthread_mutex_lock(&pool->lock);
	}
	pool->idle++;
}

static void *work(void *argument)
{
	struct pool *pool = argument;
	unsigned tid = (unsigned)syscall(SYS_gettid);

	pthread_setname_np(pthread_self(), "rdma worker");
	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		struct task *task = next_task(pool);

		if (task)
			run_task(pool, task, tid);
		else if (pool->workers > pool->kept)
			break;
		else
			pthread_cond_wait(&pool->has_work, &pool->lock);
	}
	pool->workers--;
	pool->idle--;
	pthread_cond_signal(&pool->has_work);
	unlock_and_leave(pool);
	return NULL;
}

static int spawn(struct pool *pool, void *(*body)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	/* The host's signals must not be given to a thread that is stuck. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int err = -pthread_create(&thread, &attributes, body, pool);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	pool->holders += !err;
	return err;
}

static int add_workers(struct pool *pool, size_t count)
{
	int err = 0;

	for (; count && !err && pool->workers < pool->most; count--) {
		err = spawn(pool, work);
		pool->workers += !err;
		pool->idle += !err;
	}
	pool->kept = MAX(pool->kept, pool->workers);
	return err;
}

static void grow_if_stalled(struct pool *pool, uint64_t now)
{
	size_t stalled = 0;

	for (size_t i = 0; !pool->idle && i < pool->lane_count; i++)
		if (pool->lanes[i].first && now >= pool->lanes[i].first->since_ns + PATIENCE_NS)
			stalled += startable(pool, i);
	add_workers(pool, stalled);
}

static void *tick(void *argument)
{
	struct pool *pool = argument;

	pthread_setname_np(pthread_self(), "rdma ticker");
	pthread_mutex_lock(&pool->lock);
	for (uint64_t due = now_ns(); !pool->stopping; wait_until(pool, &pool->stopped, due)) {
		uint64_t now = now_ns();

		if (now < due)
			continue;
		due = next_tick_ns(due, pool->tick_ns, now);
		grow_if_stalled(pool, now);
		for (struct task *task = pool->repeated; task; task = task->next_repeated)
			if (task->state == TASK_IDLE && enqueue(pool, task))
				pthread_cond_signal(&pool->has_work);
	}
	unlock_and_leave(pool);
	return NULL;
}

/*
 * glibc keeps the stacks of threads that have ended, so they get a quarter of `ulimit -v` at most.
 */
static size_t most_workers(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	return MAX(IDLE_THREADS, MIN(POOL_MOST_THREADS, limit.rlim_cur / 4 / STACK_BYTES));
}

int pool_new(size_t lanes, uint64_t tick_ns, void (*release)(void *shared), void *shared,
	     struct pool **out)
{
	struct pool *pool = malloc(sizeof(*pool) + lanes * sizeof(*pool->lanes));
	pthread_condattr_t monotonic;

	if (!pool)
		return -ENOMEM;
	*pool = (struct pool){ .tick_ns = tick_ns,
			       .most = most_workers(),
			       .holders = 1,
			       .round = 1,
			       .lane_count = lanes };
	for (size_t i = 0; i < lanes; i++)
		pool->lanes[i] = (struct lane){ .last = &pool->lanes[i].first };
	pthread_mutex_init(&pool->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pool->has_work, &monotonic);
	pthread_cond_init(&pool->settled, &monotonic);
	pthread_cond_init(&pool->stopped, &monotonic);
	pthread_condattr_destroy(&monotonic);

	pthread_mutex_lock(&pool->lock);

	int err = add_workers(pool, IDLE_THREADS);

	/* One worker will do; more are tried for when tasks wait. */
	if (pool->workers)
		err = tick_ns ? spawn(pool, tick) : 0;
	if (!err) {
		pool->release = release;
		pool->shared = shared;
		*out = pool;
	}
	pthread_mutex_unlock(&pool->lock);
	if (err)
		pool_stop(pool);
	return err;
}

bool pool_stop(struct pool *pool)
{
	uint64_t until_ns = now_ns() + STOP_WAIT_NS;

	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_cond_signal(&pool->stopped);
	while (pool->holders > 1 && now_ns() < until_ns)
		wait_until(pool, &pool->settled, until_ns);

	bool all_gone = pool->holders == 1;

	unlock_and_leave(pool);
	return all_gone;
}

void pool_begin_round(struct pool *pool)
{
	size_t needed = IDLE_THREADS;

	pthread_mutex_lock(&pool->lock);
	/* With this many threads, every task of a recent round would have started in time. */
	for (size_t i = 0; i < ROUNDS_OF_MEMORY; i++)
		if (needed < pool->load_ns[i] / PATIENCE_NS)
			needed = (size_t)(pool->load_ns[i] / PATIENCE_NS);
	pool->kept = needed + pool->workers - pool->idle;
	if (pool->workers > pool->kept)
		pthread_cond_signal(&pool->has_work);
	pool->load_ns[++pool->round % ROUNDS_OF_MEMORY] = 0;
	pool->awaited = 0;
	pthread_mutex_unlock(&pool->lock);
}

enum task_state pool_state(struct pool *pool, const struct task *task, uint64_t *since_ns)
{
	pthread_mutex_lock(&pool->lock);

	enum task_state state = task->state;

	*since_ns = task->since_ns;
	pthread_mutex_unlock(&pool->lock);
	return state;
}

void pool_start(struct pool *pool, struct task *task, size_t lane)
{
	bool has_work = false;

	pthread_mutex_lock(&pool->lock);
	if (task->state == TASK_IDLE) {
		task->round = pool->round;
		task->lane = lane;
		pool->awaited++;
		has_work = enqueue(pool, task);
	}
	unlock_and_wake(pool, has_work);
}

void pool_repeat(struct pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	task->next_repeated = pool->repeated;
	pool->repeated = task;
	pthread_mutex_unlock(&pool->lock);
}

void pool_retire(struct pool *pool, struct task *task)
{
	if (!task)
		return;
	pthread_mutex_lock(&pool->lock);
	for (struct task **link = &pool->repeated; *link; link = &(*link)->next_repeated) {
		if (*link == task) {
			*link = task->next_repeated;
			break;
		}
	}
	if (task->state == TASK_QUEUED) {
		dequeue(pool, task);
		settle(pool, task);
	}

	bool is_running = task->state == TASK_RUNNING;

	task->retired = true;
	pthread_mutex_unlock(&pool->lock);
	if (!is_running)
		task->free(task);
}

bool pool_wait(struct pool *pool, uint64_t until_ns)
{
	pthread_mutex_lock(&pool->lock);
	grow_if_stalled(pool, now_ns());
	while (pool->awaited && now_ns() < until_ns)
		wait_until(pool, &pool->settled, until_ns);

	bool done = !pool->awaited;

	pthread_mutex_unlock(&pool->lock);
	return done;
}
