#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/vec.h"
#include "sched/pool.h"
#include "unit.h"

struct test_job {
	struct job job;
	sem_t *gate; /* it is stuck until this is posted */
	atomic_int runs, frees;
};

static void run(struct job *job)
{
	struct test_job *self = (struct test_job *)job;

	self->runs++;
	if (self->gate)
		sem_wait(self->gate);
}

static void release(struct job *job)
{
	((struct test_job *)job)->frees++;
}

static void count_release(void *count)
{
	++*(atomic_int *)count;
}

static void make_job(struct test_job *job, sem_t *gate)
{
	*job = (struct test_job){ .job = { .run = run, .free = release }, .gate = gate };
}

/* Waiting in the pool, if there is one, is what lets it grow. */
static void wait_for(struct pool *pool, const atomic_int *count, int least)
{
	uint64_t until_ns = now_ns() + 60 * SECOND_NS;

	while (*count < least && now_ns() < until_ns)
		if (!pool || pool_wait(pool, false, now_ns() + 10 * MS_NS))
			nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	assert_true(*count >= least);
}

TEST(stuck_jobs_hold_up_no_others_and_outlive_the_pool)
{
	static struct test_job stuck[48], healthy;
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(stuck); i++) {
		make_job(&stuck[i], &gate);
		pool_start(pool, &stuck[i].job);
	}
	make_job(&healthy, NULL);
	pool_start(pool, &healthy.job);
	wait_for(pool, &healthy.runs, 1);
	for (size_t i = 0; i < LENGTH(stuck); i++)
		wait_for(pool, &stuck[i].runs, 1);
	assert_false(pool_wait(pool, false, now_ns()));

	/* The next round neither starts them again nor waits for them. */
	pool_begin_round(pool);
	pool_start(pool, &stuck[0].job);
	assert_true(pool_wait(pool, false, now_ns()));

	pool_retire(pool, &healthy.job);
	for (size_t i = 0; i < LENGTH(stuck); i++)
		pool_retire(pool, &stuck[i].job);
	assert_false(pool_stop(pool));
	assert_int_equal(released + stuck[0].frees, 0);

	for (size_t i = 0; i < LENGTH(stuck); i++)
		sem_post(&gate);
	wait_for(NULL, &released, 1);
	for (size_t i = 0; i < LENGTH(stuck); i++)
		assert_true(stuck[i].runs == 1 && stuck[i].frees == 1);
}

TEST(threads_have_a_ceiling)
{
	static struct test_job jobs[POOL_MOST_THREADS + 10];
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(jobs); i++) {
		make_job(&jobs[i], &gate);
		pool_start(pool, &jobs[i].job);
	}
	for (size_t i = 0; i < POOL_MOST_THREADS; i++)
		wait_for(pool, &jobs[i].runs, 1);
	pool_wait(pool, false, now_ns() + 100 * MS_NS);
	for (size_t i = 0; i < LENGTH(jobs); i++)
		pool_retire(pool, &jobs[i].job);
	for (size_t i = POOL_MOST_THREADS; i < LENGTH(jobs); i++)
		assert_true(jobs[i].runs == 0 && jobs[i].frees == 1);
	for (size_t i = 0; i < POOL_MOST_THREADS; i++)
		sem_post(&gate);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

TEST(a_repeated_job_runs_by_itself)
{
	static struct test_job job;
	static atomic_int released;
	struct pool *pool;

	make_job(&job, NULL);
	assert_int_equal(pool_new(MS_NS, count_release, &released, &pool), 0);
	pool_repeat(pool, &job.job);
	wait_for(NULL, &job.runs, 5);
	pool_retire(pool, &job.job);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
	assert_int_equal(job.frees, 1);
}

GROUP(pool, CASE(stuck_jobs_hold_up_no_others_and_outlive_the_pool), CASE(threads_have_a_ceiling),
      CASE(a_repeated_job_runs_by_itself))
