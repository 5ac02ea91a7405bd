#include "formats/trace_loop.h"

#include <pthread.h>
#include <unistd.h>

#include "config/config_file.h"
#include "formats/trace.h"
#include "monitor.h"
#include "output.h"
#include "output_file.h"

#define CONTEXT_INTERVAL_NS SECOND_NS
/* The trace is written in pieces, so that a tick costs no system call for it. */
#define WRITE_INTERVAL_NS (50 * MS_NS)
/* After a signal or a failed write, the polls under way get this long. */
#define LAST_POLL_NS SECOND_NS

static void choose_ticks(struct config *config, bool has_own_metrics)
{
	if (!has_own_metrics)
		patterns_free(&config->metrics);
	if (!has_own_metrics || !config->groupings_said)
		config->groupings = 0;
	config->groupings_said = true;
	config->preset = has_own_metrics ? 0 : TRACE_TICK;
	config->expected.count = 0;
	config_finish(config, false);
}

static void choose_context(struct config *config, uint64_t tick_ns)
{
	patterns_free(&config->metrics);
	config->preset = TRACE_TRACK | TRACE_EVENTS;
	if (!config->groupings_said)
		config->groupings = 1U << BY_JOB;
	config->groupings_said = true;
	config->group_devices = NO;
	config->interval_ns = MAX(tick_ns, CONTEXT_INTERVAL_NS);
	config_finish(config, false);
}

struct poller {
	struct monitor *monitor;
	bool has_ended;
	uint64_t sent[64]; /* hashes of its latest messages, which the other poller leaves out */
	size_t sent_count;
};

/* Static, because a thread that is stuck in a poll outlives the trace. The lock guards it all. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct trace trace;
	struct poller ticks, context;
	size_t ticks_left; /* SIZE_MAX is until stopped */
	bool is_ending;
} recorder = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void wait_until(uint64_t until_ns)
{
	struct timespec until = ns_to_timespec(until_ns);

	pthread_cond_timedwait(&recorder.changed, &recorder.lock, &until);
}

/* Both monitors find the same devices, and so the same faults. */
static void tell_once(struct poller *self, struct poller *other, const struct note *message)
{
	uint64_t hash = hash_text(message->text);

	for (size_t i = 0; i < LENGTH(other->sent); i++) {
		if (other->sent[i] == hash) {
			other->sent[i] = 0;
			return;
		}
	}
	self->sent[self->sent_count++ % LENGTH(self->sent)] = hash;
	tell_message(message);
}

static bool is_context_track(const struct metric *metric)
{
	return metric->flags & TRACE_TRACK &&
	       !config_selects(monitor_config(recorder.ticks.monitor), metric->name, metric->flags);
}

static void take_snapshot(struct poller *self, const struct snapshot *snapshot)
{
	bool is_tick = self == &recorder.ticks;

	vec_each(message, &snapshot->messages)
		tell_once(self, is_tick ? &recorder.context : &recorder.ticks, message);
	vec_each(entity, &snapshot->entities)
		vec_each(reading, &(*entity)->readings)
			if (is_tick || is_context_track(reading->metric))
				trace_sample(&recorder.trace, *entity, reading,
					     monitor_config(self->monitor)->interval_ns);
	if (!is_tick) {
		tell_events(snapshot, false);
		trace_follow(&recorder.trace, snapshot);
	} else if (snapshot->has_rates && recorder.ticks_left != SIZE_MAX) {
		recorder.is_ending |= --recorder.ticks_left == 0;
	}
}

static void *poll_until_the_end(void *argument)
{
	struct poller *self = argument;
	uint64_t due_ns = now_ns();

	for (bool is_last = false; !self->has_ended;) {
		const struct snapshot *snapshot;
		int err = monitor_poll(self->monitor, false, &snapshot);

		due_ns = monitor_next_poll_ns(self->monitor, due_ns);
		pthread_mutex_lock(&recorder.lock);
		if (err)
			tell_of_lost_poll();
		else
			take_snapshot(self, snapshot);
		while (!recorder.is_ending && now_ns() < due_ns)
			wait_until(due_ns);
		/* The context is read once more at the end, to cover the last ticks too. */
		self->has_ended = is_last || (recorder.is_ending && self == &recorder.ticks);
		is_last = recorder.is_ending;
		if (is_last)
			pthread_cond_broadcast(&recorder.changed);
		pthread_mutex_unlock(&recorder.lock);
	}
	return NULL;
}

/* Signals are left to the main thread. */
static int start(struct poller *poller, struct config *config)
{
	sigset_t all, before;
	pthread_t thread;
	int err = monitor_new(config, &poller->monitor);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = err ? err : -pthread_create(&thread, NULL, poll_until_the_end, poller);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err ? err : -pthread_detach(thread);
}

/* The caller holds the lock, so a reader that stalls stops the polls, and nothing piles up. */
static int write_out(int fd)
{
	struct buffer *text = &recorder.trace.text;
	int err = text->failed ? -ENOMEM : output_write(fd, text, NULL);

	text->length = 0;
	return err;
}

static int stream(int fd, const volatile sig_atomic_t *stop)
{
	uint64_t give_up_ns = UINT64_MAX;
	int err = 0;

	while (!(recorder.ticks.has_ended && recorder.context.has_ended) && now_ns() < give_up_ns) {
		if ((*stop || err) && give_up_ns == UINT64_MAX) {
			give_up_ns = now_ns() + LAST_POLL_NS;
			recorder.is_ending = true;
			pthread_cond_broadcast(&recorder.changed);
		}
		wait_until(now_ns() + WRITE_INTERVAL_NS);
		err = err ? err : write_out(fd);
	}
	trace_close(&recorder.trace, clock_ns(CLOCK_REALTIME));
	return err ? err : write_out(fd);
}

static int start_both(struct config *config, bool has_own_metrics)
{
	struct config context = { 0 };
	pthread_condattr_t monotonic;
	int err = config_copy(&context, config);

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&recorder.changed, &monotonic);
	choose_context(&context, config->interval_ns);
	choose_ticks(config, has_own_metrics);
	err = err ? err : start(&recorder.context, &context);
	config_free(&context);
	return err ? err : start(&recorder.ticks, config);
}

bool record_trace(struct args *args, const volatile sig_atomic_t *stop)
{
	int fd = args->output ? output_open(args->output, 0666) : STDOUT_FILENO;

	if (fd < 0)
		return complain_of_write(args->output, fd);
	recorder.trace.host = args->hostname;
	recorder.ticks_left = args->count;
	/* The lock is never given back, so a poll that returns after the end adds nothing. */
	pthread_mutex_lock(&recorder.lock);

	int err = start_both(&args->config, args->lists_readings);

	if (err)
		return complain("cannot start: %s", error_text(err));
	err = stream(fd, stop);
	if (close(fd) != 0 && !err)
		err = -errno;
	trace_free(&recorder.trace);
	return !err || complain_of_write(args->output, err);
}
