#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/vec.h"
#include "sched/pool.h"
#include "unit.h"

#define LANES (LANE_FIRST_NARROW + 2)

struct test_task {
	struct task task;
	sem_t *gate; /* it is stuck until this is posted */
	atomic_int runs, frees;
};

static void run_test_task(struct task *task)
{
	struct test_task *self = (struct test_task *)task;

	self->runs++;
	if (self->gate)
		sem_wait(self->gate);
}

static void count_free(struct task *task)
{
	((struct test_task *)task)->frees++;
}

static void count_release(void *count)
{
	++*(atomic_int *)count;
}

static void make_task(struct test_task *task, sem_t *gate)
{
	*task = (struct test_task){ .task = { .run = run_test_task, .free = count_free },
				    .gate = gate };
}

/* Waiting in the pool, if there is one, is what lets it grow. */
static void wait_for(struct pool *pool, const atomic_int *count, int least)
{
	uint64_t until_ns = now_ns() + 60 * SECOND_NS;

	while (*count < least && now_ns() < until_ns)
		if (!pool || pool_wait(pool, now_ns() + 10 * MS_NS))
			nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	assert_true(*count >= least);
}

TEST(stuck_tasks_hold_up_no_others_and_outlive_the_pool)
{
	static struct test_task stuck[48], healthy;
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(LANES, 0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(stuck); i++) {
		make_task(&stuck[i], &gate);
		pool_start(pool, &stuck[i].task, LANE_PROMPT);
	}
	make_task(&healthy, NULL);
	pool_start(pool, &healthy.task, LANE_PROMPT);
	wait_for(pool, &healthy.runs, 1);
	for (size_t i = 0; i < LENGTH(stuck); i++)
		wait_for(pool, &stuck[i].runs, 1);
	assert_false(pool_wait(pool, now_ns()));

	/* The next round neither starts them again nor waits for them. */
	pool_begin_round(pool);
	pool_start(pool, &stuck[0].task, LANE_PROMPT);
	assert_true(pool_wait(pool, now_ns()));

	pool_retire(pool, &healthy.task);
	for (size_t i = 0; i < LENGTH(stuck); i++)
		pool_retire(pool, &stuck[i].task);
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
	static struct test_task tasks[POOL_MOST_THREADS + 10];
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(LANES, 0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(tasks); i++) {
		make_task(&tasks[i], &gate);
		pool_start(pool, &tasks[i].task, LANE_PROMPT);
	}
	for (size_t i = 0; i < POOL_MOST_THREADS; i++)
		wait_for(pool, &tasks[i].runs, 1);
	pool_wait(pool, now_ns() + 100 * MS_NS);
	for (size_t i = 0; i < LENGTH(tasks); i++)
		pool_retire(pool, &tasks[i].task);
	for (size_t i = POOL_MOST_THREADS; i < LENGTH(tasks); i++)
		assert_true(tasks[i].runs == 0 && tasks[i].frees == 1);
	for (size_t i = 0; i < POOL_MOST_THREADS; i++)
		sem_post(&gate);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

TEST(a_repeated_task_runs_by_itself)
{
	static struct test_task task;
	static atomic_int released;
	struct pool *pool;

	make_task(&task, NULL);
	assert_int_equal(pool_new(LANES, MS_NS, count_release, &released, &pool), 0);
	pool_repeat(pool, &task.task);
	wait_for(NULL, &task.runs, 5);
	pool_retire(pool, &task.task);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
	assert_int_equal(task.frees, 1);
}

GROUP(pool, CASE(stuck_tasks_hold_up_no_others_and_outlive_the_pool), CASE(threads_have_a_ceiling),
      CASE(a_repeated_task_runs_by_itself))
