/* rdmastat: polls on a schedule and prints each report. */
#include <malloc.h>
#include <poll.h>
#include <syslog.h>
#include <unistd.h>

#include "args.h"
#include "detach.h"
#include "formats/trace_loop.h"
#include "output.h"
#include "output_file.h"
#include "since_file.h"

#define EXIT_USAGE 2
#define STALE_RECORD_NS (600 * SECOND_NS)

static volatile sig_atomic_t must_stop, is_polling;
/* A single report that is stopped has failed; a series of reports has merely ended. */
static volatile sig_atomic_t status_if_stopped;
/* How long a reader that has stalled may keep us from stopping, to get the rest of its line. */
static volatile sig_atomic_t last_line_seconds = 10;

struct session {
	struct args args;
	struct monitor *monitor;
	struct page page;
	struct buffer text;
};

static _Noreturn void exit_at_once(int status)
{
	detach_release(status);
	_exit(status);
}

static void on_signal(int number)
{
	if (number == SIGALRM)
		exit_at_once(status_if_stopped ? status_if_stopped : EXIT_FAILURE);
	if (!must_stop)
		alarm((unsigned)last_line_seconds);
	must_stop = true;
	/* A poll may wait for a long time, and has written nothing that could be left half done. */
	if (is_polling) {
		takeover_end();
		hold_complaints(false);
		exit_at_once(status_if_stopped);
	}
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* Returns early for a signal to stop, or for --top to redraw. */
static void sleep_until(uint64_t until_ns)
{
	sigset_t all, before;

	/* A signal between the test and the sleep would go unnoticed for a whole interval. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	for (uint64_t now; !must_stop && !takeover_needs_redraw && (now = now_ns()) < until_ns;) {
		struct timespec left = ns_to_timespec(until_ns - now);

		ppoll(NULL, 0, &left, &before);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* With --check the faults are part of the report. */
static void tell_messages(const struct snapshot *snapshot, bool only_debug)
{
	vec_each(message, &snapshot->messages)
		if (message->kind == NOTE_DEBUG || !only_debug)
			tell_message(message);
}

/* Returns a negative errno, having said why unless the reader has simply left. */
static int show(struct session *self)
{
	const struct args *args = &self->args;
	struct buffer *text = &self->text;
	int err;

	if (!args->output)
		self->page.screen = screen_measure();
	text->length = 0;
	args->format->write(text, &self->page);
	if (text->failed)
		err = -ENOMEM;
	else if (args->output)
		err = output_replace(args->output, args->output_mode, text);
	else
		err = output_write(STDOUT_FILENO, text, args->is_single ? NULL : &must_stop);
	if (err)
		complain_of_write(args->output, err);
	return err;
}

/* Meanwhile --top draws its last report anew whenever the window changes. */
static void await_poll(struct session *self, uint64_t due_ns)
{
	for (sleep_until(due_ns); takeover_needs_redraw && !must_stop; sleep_until(due_ns)) {
		takeover_needs_redraw = false;
		if (self->page.snapshot)
			show(self);
	}
}

/* Leaves the snapshot in the page, or NULL if there is none. */
static int poll_once(struct session *self, bool is_one_shot)
{
	is_polling = true;

	int err =
		must_stop ? -EINTR : monitor_poll(self->monitor, is_one_shot, &self->page.snapshot);

	is_polling = false;
	if (err)
		self->page.snapshot = NULL;
	return err;
}

static bool start(struct session *self)
{
	if (self->args.is_single)
		detach();

	int err = monitor_new(&self->args.config, &self->monitor);

	if (err)
		return complain("cannot start: %s", error_text(err));
	self->page.config = monitor_config(self->monitor);
	return !self->args.is_single || since_file_load(self->monitor, self->args.since);
}

static int report(struct session *self)
{
	const struct args *args = &self->args;

	if (!start(self))
		return EXIT_FAILURE;
	if (args->top) {
		last_line_seconds = 2;
		takeover_begin();
		hold_complaints(isatty(STDERR_FILENO));
	}

	uint64_t due_ns = now_ns();
	bool is_check = self->page.config->check;

	for (size_t left = args->count; left; await_poll(self, left ? due_ns : 0)) {
		int err = poll_once(self, args->is_single);
		const struct snapshot *snapshot = self->page.snapshot;

		due_ns = monitor_next_poll_ns(self->monitor, due_ns);
		if (err == -EINTR)
			return status_if_stopped;
		if (err) {
			tell_of_lost_poll();
			if (args->is_single)
				return EXIT_FAILURE;
			continue;
		}
		tell_messages(snapshot, is_check);
		if (!is_check)
			tell_events(snapshot, args->is_single);

		bool found_none = args->is_single && !snapshot->device_count;

		if (args->format->shows_rates && !snapshot->has_rates && !found_none &&
		    !args->since)
			continue;
		/*
		 * Without a device, a file is still replaced, or its old readings would pass for
		 * new ones. And the report of a period must tell of the adapter that has left.
		 */
		if (!found_none || is_check || args->output || snapshot->since_ns)
			err = show(self);
		/* A report that was not delivered leaves its period to the next. */
		if (args->since && (!err || err == -EPIPE) &&
		    !since_file_save(self->monitor, args->since))
			return EXIT_FAILURE;
		if (err || found_none)
			return err == -EPIPE ? EXIT_SUCCESS : EXIT_FAILURE;
		left -= left != SIZE_MAX;
	}
	return EXIT_SUCCESS;
}

/* Checkers drop stderr, and cron's mail may go unread, so the cause also goes to syslog. */
static void cast_doubt(struct snapshot *verdict)
{
	syslog(LOG_ERR, "the health check is not working: %s", last_complaint());
	if (verdict->health == HEALTH_CRITICAL)
		return;
	verdict->health = HEALTH_UNKNOWN;
	verdict->doubt = last_complaint();
}

static int give_no_verdict(struct session *self)
{
	struct snapshot verdict = { 0 };

	cast_doubt(&verdict);
	put_verdict_line(&self->text, &verdict);
	output_write(STDOUT_FILENO, &self->text, NULL);
	return status_if_stopped;
}

static int give_verdict(struct session *self)
{
	const struct args *args = &self->args;
	bool has_started = start(self);
	/* Unlike a one-shot poll, this one ends soon after the deadline whatever hangs. */
	int err = self->monitor ? poll_once(self, false) : 0;

	if (err)
		complain("no verdict: %s", error_text(err));
	if (!self->page.snapshot)
		return give_no_verdict(self);

	struct snapshot verdict = *self->page.snapshot;
	/* The wrong line may be the Expect that makes a finding harmless, so nothing is kept. */
	bool is_saved = has_started && !args->has_wrong_line &&
			(!args->since || since_file_save(self->monitor, args->since));

	/* A record that is never replaced would show one rise as fresh damage for ever. */
	if (args->has_wrong_line ||
	    (!is_saved && verdict.keeps_drained && verdict.period_ns > STALE_RECORD_NS)) {
		verdict.health = HEALTH_UNKNOWN;
		verdict.keeps_drained = false;
	}
	if (!is_saved)
		cast_doubt(&verdict);
	self->page.snapshot = &verdict;
	show(self);
	self->page.snapshot = NULL;
	hold_complaints(false);
	tell_messages(&verdict, false);
	if (verdict.keeps_drained && args->convention == FOR_DRAINING)
		return verdict_status(FOR_DRAINING, HEALTH_CRITICAL);
	return verdict_status(args->convention, verdict.health);
}

static int run(struct session *self, int argc, char **argv)
{
	struct args *args = &self->args;
	enum convention convention = args_convention(argc, argv);

	status_if_stopped = convention ? verdict_status(convention, HEALTH_UNKNOWN) : 0;
	catch_signals();
	/* Checkers merge the two outputs, and take the first line for the verdict. */
	hold_complaints(convention != NO_VERDICT);
	if (!args_parse(args, argc, argv))
		return convention ? give_no_verdict(self) : EXIT_USAGE;
	self->page = (struct page){ .host = args->hostname,
				    .prefix = args->prefix,
				    .lists_readings = args->lists_readings };
	if (args->help || args->version) {
		int err = show(self);

		return err && err != -EPIPE ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (args->format->is_trace)
		return record_trace(args, &must_stop) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (args->convention)
		return give_verdict(self);
	status_if_stopped = args->is_single ? EXIT_FAILURE : EXIT_SUCCESS;
	return report(self);
}

int main(int argc, char **argv)
{
	struct session self = { 0 };

	/* An arena for each worker would add a tenth to our resident memory. */
	mallopt(M_ARENA_MAX, 1);

	int status = run(&self, argc, argv);

	takeover_end();
	hold_complaints(false);
	/* The kernel may hold a thread, and with it our descriptors, long after we have exited. */
	if (!monitor_free(self.monitor) || self.args.format->is_trace)
		detach_release(status);
	args_free(&self.args);
	buffer_free(&self.text);
	return status;
}
