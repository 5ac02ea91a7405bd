/*
 * Threads as coroutines, and a clock that leaps to the next deadline when all of them wait. A
 * thread gives way only where it would block, and the core holds no lock there, so mutexes stay
 * libc's.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "simulator.h"

#define STACK_BYTES ((size_t)512 * 1024)
/* 2025-01-06, a Monday, at midnight. */
#define START_NS (UINT64_C(1736121600) * SECOND_NS)
#define BOOT_TAKES_NS (90 * SECOND_NS)
/* Reading the clock takes time, so that no two readings are equal. */
#define TICK_NS 100

struct thread {
	ucontext_t context;
	void *(*body)(void *argument);
	void *argument, *stack;
	const void *channel;
	uint64_t wakes_ns; /* it may run from then on */
	unsigned id;
	bool has_ended;
	struct thread *next; /* in a ring */
};

static struct thread first = { .next = &first }, *running = &first;
static uint64_t elapsed, booted;
static unsigned last_id;

uint64_t elapsed_ns(void)
{
	return elapsed;
}

unsigned thread_id(void)
{
	return running->id;
}

long syscall(long number, ...)
{
	if (number != SYS_gettid)
		die("a system call is not simulated", "");
	return thread_id();
}

void clock_reboot(void)
{
	booted = elapsed;
}

void thread_block(const void *channel, uint64_t until_elapsed_ns)
{
	struct thread *self = running, *chosen = self;

	self->channel = channel;
	self->wakes_ns = until_elapsed_ns;
	for (struct thread *other = self->next; other != self; other = other->next)
		if (other->wakes_ns < chosen->wakes_ns)
			chosen = other;
	if (chosen->wakes_ns == FOREVER)
		die("every thread waits for ever", "");
	if (elapsed < chosen->wakes_ns)
		elapsed = chosen->wakes_ns;
	chosen->channel = NULL;
	running = chosen;
	if (chosen != self)
		swapcontext(&self->context, &chosen->context);
}

void threads_wake(const void *channel, size_t most)
{
	for (struct thread *other = running->next; most && other != running; other = other->next) {
		if (other->channel != channel)
			continue;
		other->channel = NULL;
		other->wakes_ns = 0;
		most--;
	}
}

static void run_body(void)
{
	running->body(running->argument);
	running->has_ended = true;
	thread_block(NULL, FOREVER);
}

static struct thread *spare_thread(void)
{
	for (struct thread *each = first.next; each != &first; each = each->next)
		if (each->has_ended)
			return each;

	struct thread *added = sim_resize(NULL, sizeof(*added));

	*added = (struct thread){ .stack = sim_resize(NULL, STACK_BYTES), .next = first.next };
	first.next = added;
	return added;
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
		   void *argument)
{
	struct thread *volatile thread = spare_thread();

	(void)attributes;
	*id = 0;
	thread->id = ++last_id;
	thread->body = body;
	thread->argument = argument;
	thread->wakes_ns = 0;
	thread->has_ended = false;
	getcontext(&thread->context);
	thread->context.uc_stack = (stack_t){ .ss_sp = thread->stack, .ss_size = STACK_BYTES };
	makecontext(&thread->context, run_body, 0);
	return 0;
}

int pthread_setname_np(pthread_t id, const char *name)
{
	(void)id, (void)name;
	return 0;
}

static int wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_elapsed_ns)
{
	pthread_mutex_unlock(mutex);
	thread_block(condition, until_elapsed_ns);
	pthread_mutex_lock(mutex);
	return elapsed >= until_elapsed_ns ? ETIMEDOUT : 0;
}

static uint64_t timespec_ns(const struct timespec *time)
{
	return (uint64_t)time->tv_sec * SECOND_NS + (uint64_t)time->tv_nsec;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return wait_for(condition, mutex, FOREVER);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
			   const struct timespec *until)
{
	return wait_for(condition, mutex, timespec_ns(until) + booted - BOOT_TAKES_NS);
}

int pthread_cond_signal(pthread_cond_t *condition)
{
	threads_wake(condition, 1);
	return 0;
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
	threads_wake(condition, SIZE_MAX);
	return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
	(void)left;
	thread_block(NULL, elapsed + timespec_ns(length));
	return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	elapsed += TICK_NS;
	*now = ns_to_timespec(clock == CLOCK_REALTIME ? START_NS + elapsed
						      : elapsed - booted + BOOT_TAKES_NS);
	return 0;
}

time_t time(time_t *out)
{
	time_t now = (time_t)((START_NS + elapsed) / SECOND_NS);

	if (out)
		*out = now;
	return now;
}
