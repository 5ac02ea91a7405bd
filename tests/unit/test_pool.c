#include <pthread.h>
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

static void retire_all(struct pool *pool, struct test_task *tasks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pool_retire(pool, &tasks[i].task);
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
	retire_all(pool, stuck, LENGTH(stuck));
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
	retire_all(pool, tasks, LENGTH(tasks));
	for (size_t i = POOL_MOST_THREADS; i < LENGTH(tasks); i++)
		assert_true(tasks[i].runs == 0 && tasks[i].frees == 1);
	for (size_t i = 0; i < POOL_MOST_THREADS; i++)
		sem_post(&gate);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

static int runs_of(const struct test_task *tasks, size_t count)
{
	int runs = 0;

	for (size_t i = 0; i < count; i++)
		runs += tasks[i].runs;
	return runs;
}

/* More tasks than there are threads get stuck in one lane. Only @most of them may start. */
static void assert_lane_starves_no_other(size_t lane, size_t most, size_t other_lane)
{
	static struct test_task stuck[POOL_MOST_THREADS + 10], healthy;
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	released = 0;
	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(LANES, 0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(stuck); i++) {
		make_task(&stuck[i], &gate);
		pool_start(pool, &stuck[i].task, lane);
	}
	for (size_t i = 0; i < most; i++)
		wait_for(pool, &stuck[i].runs, 1);
	make_task(&healthy, NULL);
	pool_start(pool, &healthy.task, other_lane);
	wait_for(pool, &healthy.runs, 1);
	pool_wait(pool, now_ns() + 50 * MS_NS);
	assert_int_equal(runs_of(stuck, LENGTH(stuck)), most);

	pool_retire(pool, &healthy.task);
	retire_all(pool, stuck, LENGTH(stuck));
	for (size_t i = 0; i < most; i++)
		sem_post(&gate);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

TEST(slow_tasks_leave_threads_to_prompt_ones)
{
	assert_lane_starves_no_other(LANE_SLOW, POOL_MOST_THREADS - POOL_MOST_THREADS / 8,
				     LANE_PROMPT);
}

TEST(a_narrow_lane_takes_only_its_few_threads)
{
	assert_lane_starves_no_other(LANE_FIRST_NARROW, POOL_NARROW_LANE_THREADS,
				     LANE_FIRST_NARROW + 1);
	assert_lane_starves_no_other(LANE_FIRST_NARROW, POOL_NARROW_LANE_THREADS, LANE_SLOW);
}

TEST(tasks_that_waited_come_before_those_that_have_run)
{
	static struct test_task tasks[3 * POOL_NARROW_LANE_THREADS];
	static atomic_int released;
	static sem_t gate;
	struct pool *pool;

	sem_init(&gate, 0, 0);
	assert_int_equal(pool_new(LANES, 0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(tasks); i++)
		make_task(&tasks[i], &gate);
	/* Each round asks for all, in the same order, and frees one thread. */
	for (size_t round = 0; round < LENGTH(tasks); round++) {
		pool_begin_round(pool);
		for (size_t i = 0; i < LENGTH(tasks); i++)
			pool_start(pool, &tasks[i].task, LANE_FIRST_NARROW);
		wait_for(pool, &tasks[round].runs, 1);
		if (round + 1 >= POOL_NARROW_LANE_THREADS && round + 1 < LENGTH(tasks))
			sem_post(&gate);
	}
	for (size_t i = 0; i < LENGTH(tasks); i++)
		assert_int_equal(tasks[i].runs, 1);

	retire_all(pool, tasks, LENGTH(tasks));
	for (size_t i = 0; i < POOL_NARROW_LANE_THREADS; i++)
		sem_post(&gate);
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

#define CROWD 32

static atomic_int threads_seen, threads_alive, arrivals;
static pthread_key_t thread_mark;

static void count_thread_end(void *mark)
{
	(void)mark;
	threads_alive--;
}

/* Ends only when the whole crowd runs at once, and lasts longer than a task waits for a thread. */
static void run_in_crowd(struct task *task)
{
	int last_of_round = (arrivals++ / CROWD + 1) * CROWD;

	(void)task;
	if (!pthread_getspecific(thread_mark)) {
		pthread_setspecific(thread_mark, &thread_mark);
		threads_seen++;
		threads_alive++;
	}
	do
		nanosleep(&(struct timespec){ .tv_nsec = 25 * MS_NS }, NULL);
	while (arrivals < last_of_round);
}

TEST(threads_stay_while_they_are_needed_and_then_end)
{
	static struct test_task tasks[CROWD];
	static atomic_int released;
	uint64_t until_ns = now_ns() + 60 * SECOND_NS;
	struct pool *pool;

	pthread_key_create(&thread_mark, count_thread_end);
	assert_int_equal(pool_new(LANES, 0, count_release, &released, &pool), 0);
	for (size_t i = 0; i < CROWD; i++)
		tasks[i].task = (struct task){ .run = run_in_crowd, .free = count_free };
	for (int round = 0; round < 12; round++) {
		pool_begin_round(pool);
		/* The pause between polls, in which threads that are not kept would end. */
		nanosleep(&(struct timespec){ .tv_nsec = 5 * MS_NS }, NULL);
		for (size_t i = 0; i < CROWD; i++)
			pool_start(pool, &tasks[i].task, LANE_SLOW);
		while (!pool_wait(pool, now_ns() + 10 * MS_NS))
			assert_true(now_ns() < until_ns);
	}
	assert_in_range(threads_seen, CROWD, POOL_MOST_THREADS);

	while (threads_alive > 4 && now_ns() < until_ns) {
		pool_begin_round(pool);
		nanosleep(&(struct timespec){ .tv_nsec = MS_NS }, NULL);
	}
	assert_in_range(threads_alive, 0, 4);
	retire_all(pool, tasks, CROWD);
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

static void run_slowly(struct task *task)
{
	((struct test_task *)task)->runs++;
	nanosleep(&(struct timespec){ .tv_nsec = 20 * MS_NS }, NULL);
}

TEST(repeated_tasks_that_could_fill_every_thread_take_turns_with_slow_ones)
{
	static struct test_task samplers[3 * POOL_MOST_THREADS], slow;
	static atomic_int released;
	struct pool *pool;

	assert_int_equal(pool_new(LANES, MS_NS, count_release, &released, &pool), 0);
	for (size_t i = 0; i < LENGTH(samplers); i++) {
		samplers[i].task = (struct task){ .run = run_slowly, .free = count_free };
		pool_repeat(pool, &samplers[i].task);
	}
	wait_for(NULL, &samplers[0].runs, 1);
	make_task(&slow, NULL);
	pool_start(pool, &slow.task, LANE_SLOW);
	wait_for(pool, &slow.runs, 1);

	pool_retire(pool, &slow.task);
	retire_all(pool, samplers, LENGTH(samplers));
	pool_stop(pool);
	wait_for(NULL, &released, 1);
}

GROUP(CASE(stuck_tasks_hold_up_no_others_and_outlive_the_pool), CASE(threads_have_a_ceiling),
      CASE(slow_tasks_leave_threads_to_prompt_ones), CASE(a_narrow_lane_takes_only_its_few_threads),
      CASE(tasks_that_waited_come_before_those_that_have_run),
      CASE(threads_stay_while_they_are_needed_and_then_end), CASE(a_repeated_task_runs_by_itself),
      CASE(repeated_tasks_that_could_fill_every_thread_take_turns_with_slow_ones))
