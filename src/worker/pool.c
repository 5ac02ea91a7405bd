#include "worker/pool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"

#define IDLE_THREADS 4
/* The default of 8 MiB would exhaust a capped address space. */
#define STACK_BYTES ((size_t)512 * 1024)
/* Each time a job has waited this long for a thread, the threads double. */
#define PATIENCE_NS (20 * MS_NS)
#define STOP_WAIT_NS (250 * MS_NS)

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t has_work; /* for workers */
	pthread_cond_t settled;	 /* for the caller */
	pthread_cond_t stopped;	 /* for the ticker */

	struct job *first, **last; /* the queue */
	size_t queued;
	struct job *repeated;
	uint64_t tick_ns;

	size_t workers, idle; /* idle counts those that are starting too */
	size_t holders;	      /* the threads and the caller; the last one frees the pool */
	uint64_t grown_ns;
	uint64_t round;
	size_t awaited, awaited_patient;
	bool stopping;

	void (*release)(void *shared);
	void *shared;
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

static void enqueue(struct pool *pool, struct job *job)
{
	job->state = JOB_QUEUED;
	job->queued_ns = now_ns();
	job->next = NULL;
	*pool->last = job;
	pool->last = &job->next;
	/* Each worker wakes the next, so only the first job needs to. */
	if (!pool->queued++)
		pthread_cond_signal(&pool->has_work);
}

static void dequeue(struct pool *pool, struct job **link)
{
	*link = (*link)->next;
	if (!*link)
		pool->last = link;
	pool->queued--;
}

static void settle(struct pool *pool, struct job *job)
{
	job->state = JOB_IDLE;
	if (job->round != pool->round)
		return;
	pool->awaited--;
	pool->awaited_patient -= job->is_patient;
	if (!pool->awaited || (job->is_patient && !pool->awaited_patient))
		pthread_cond_signal(&pool->settled);
}

static void run_first(struct pool *pool)
{
	struct job *job = pool->first;

	dequeue(pool, &pool->first);
	job->state = JOB_RUNNING;
	pool->idle--;
	if (pool->first)
		pthread_cond_signal(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	job->run(job);
	pthread_mutex_lock(&pool->lock);
	settle(pool, job);
	if (job->retired) {
		pthread_mutex_unlock(&pool->lock);
		job->free(job);
		pthread_mutex_lock(&pool->lock);
	}
	pool->idle++;
}

static void *work(void *argument)
{
	struct pool *pool = argument;

	pthread_setname_np(pthread_self(), "rdma worker");
	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping && (pool->first || pool->idle <= IDLE_THREADS)) {
		if (pool->first)
			run_first(pool);
		else
			pthread_cond_wait(&pool->has_work, &pool->lock);
	}
	pool->workers--;
	pool->idle--;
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

	for (; count && !err && pool->workers < POOL_MOST_THREADS; count--) {
		err = spawn(pool, work);
		pool->workers += !err;
		pool->idle += !err;
	}
	return err;
}

static void grow_if_stalled(struct pool *pool, uint64_t now)
{
	if (!pool->first || pool->idle || now < pool->first->queued_ns + PATIENCE_NS ||
	    now < pool->grown_ns + PATIENCE_NS)
		return;
	add_workers(pool, pool->queued < pool->workers ? pool->queued : pool->workers);
	pool->grown_ns = now;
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
		for (struct job *job = pool->repeated; job; job = job->next_repeated)
			if (job->state == JOB_IDLE)
				enqueue(pool, job);
	}
	unlock_and_leave(pool);
	return NULL;
}

int pool_new(uint64_t tick_ns, void (*release)(void *shared), void *shared, struct pool **out)
{
	struct pool *pool = malloc(sizeof(*pool));
	pthread_condattr_t monotonic;

	if (!pool)
		return -ENOMEM;
	*pool = (struct pool){ .last = &pool->first, .tick_ns = tick_ns, .holders = 1, .round = 1 };
	pthread_mutex_init(&pool->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pool->has_work, &monotonic);
	pthread_cond_init(&pool->settled, &monotonic);
	pthread_cond_init(&pool->stopped, &monotonic);
	pthread_condattr_destroy(&monotonic);

	pthread_mutex_lock(&pool->lock);

	int err = add_workers(pool, IDLE_THREADS);

	/* One worker will do; more are tried for when jobs wait. */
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
	pthread_mutex_lock(&pool->lock);
	pool->round++;
	pool->awaited = pool->awaited_patient = 0;
	pthread_mutex_unlock(&pool->lock);
}

bool pool_is_busy(struct pool *pool, const struct job *job)
{
	pthread_mutex_lock(&pool->lock);

	bool busy = job->state != JOB_IDLE;

	pthread_mutex_unlock(&pool->lock);
	return busy;
}

void pool_start(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	if (job->state == JOB_IDLE) {
		job->round = pool->round;
		pool->awaited++;
		pool->awaited_patient += job->is_patient;
		enqueue(pool, job);
	}
	/* Every thread may be stuck from an earlier round, with nobody waiting to notice. */
	grow_if_stalled(pool, now_ns());
	pthread_mutex_unlock(&pool->lock);
}

void pool_repeat(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	job->next_repeated = pool->repeated;
	pool->repeated = job;
	pthread_mutex_unlock(&pool->lock);
}

void pool_retire(struct pool *pool, struct job *job)
{
	if (!job)
		return;
	pthread_mutex_lock(&pool->lock);
	for (struct job **link = &pool->repeated; *link; link = &(*link)->next_repeated) {
		if (*link == job) {
			*link = job->next_repeated;
			break;
		}
	}
	if (job->state == JOB_QUEUED) {
		struct job **link = &pool->first;

		while (*link != job)
			link = &(*link)->next;
		dequeue(pool, link);
		settle(pool, job);
	}

	bool is_running = job->state == JOB_RUNNING;

	job->retired = true;
	pthread_mutex_unlock(&pool->lock);
	if (!is_running)
		job->free(job);
}

bool pool_wait(struct pool *pool, bool only_patient, uint64_t until_ns)
{
	const size_t *awaited = only_patient ? &pool->awaited_patient : &pool->awaited;

	pthread_mutex_lock(&pool->lock);
	for (uint64_t now; *awaited && (now = now_ns()) < until_ns;) {
		grow_if_stalled(pool, now);

		bool must_watch = pool->first && now + PATIENCE_NS < until_ns;

		wait_until(pool, &pool->settled, must_watch ? now + PATIENCE_NS : until_ns);
	}

	bool done = !*awaited;

	pthread_mutex_unlock(&pool->lock);
	return done;
}
