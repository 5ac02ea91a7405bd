/* rdmastat: polls on a schedule and prints each report. */
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "args.h"
#include "detach.h"
#include "formats/trace_loop.h"
#include "monitor.h"
#include "output.h"
#include "output_file.h"
#include "since_file.h"
#include "view/takeover.h"

enum {
	EXIT_USAGE = 2
};

/* How long a reader that has stalled may keep us from stopping, to get the rest of its line. */
#define LAST_LINE_SECONDS 10

static volatile sig_atomic_t must_stop, is_polling;

/* The exit status of a verdict that could not be reached; 0 without --health. */
static volatile sig_atomic_t status_of_doubt;

static void on_signal(int number)
{
	/* A poll may wait for a long time, and has written nothing that could be left half done. */
	if (is_polling || number == SIGALRM) {
		int status = status_of_doubt	 ? status_of_doubt
			     : number == SIGALRM ? EXIT_FAILURE
						 : EXIT_SUCCESS;

		takeover_end();
		detach_release(status);
		_exit(status);
	}
	must_stop = true;
	alarm(LAST_LINE_SECONDS);
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	action.sa_handler = SIG_IGN;
	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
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
static int print(const struct args *args, const struct buffer *text)
{
	int err = text->failed ? -ENOMEM
		  : args->output
			  ? output_replace(args->output, args->output_mode, text)
			  : output_write(STDOUT_FILENO, text, args->is_single ? NULL : &must_stop);

	if (err)
		complain_of_write(args->output, err);
	return err;
}

static int show(const struct args *args, struct page *page, struct buffer *text)
{
	if (!args->output && args->format->fits_screen)
		page->screen = screen_measure();
	page->last_message = takeover_last_message();
	text->length = 0;
	args->format->write(text, page);
	return print(args, text);
}

/* Meanwhile --top draws its last report anew whenever the window changes. */
static void await_poll(const struct args *args, struct page *page, struct buffer *text,
		       uint64_t due_ns)
{
	for (sleep_until(due_ns); takeover_needs_redraw && !must_stop; sleep_until(due_ns)) {
		takeover_needs_redraw = false;
		if (page->snapshot)
			show(args, page, text);
	}
}

static const char *host_name(const struct args *args, char name[HOST_NAME_MAX + 1])
{
	const char *collectds =
		args->format->write == write_putval ? getenv("COLLECTD_HOSTNAME") : NULL;

	if (args->hostname)
		return args->hostname;
	if (collectds && *collectds)
		return collectds;
	return gethostname(name, HOST_NAME_MAX) == 0 && *name ? name : "localhost";
}

static int run(const struct args *args, struct monitor *monitor, struct buffer *text)
{
	const struct config *config = monitor_config(monitor);
	char name[HOST_NAME_MAX + 1] = "";
	struct page page = { .config = config,
			     .host = host_name(args, name),
			     .prefix = args->prefix };
	uint64_t due_ns = now_ns();
	bool has_lost_a_poll = false;

	if (args->top)
		takeover_begin();
	for (size_t left = args->count; left; await_poll(args, &page, text, left ? due_ns : 0)) {
		is_polling = true;

		int err =
			must_stop ? -EINTR : monitor_poll(monitor, args->is_single, &page.snapshot);

		is_polling = false;
		due_ns = monitor_next_poll_ns(monitor, due_ns);
		page.snapshot = err ? NULL : page.snapshot;
		if (err == -EINTR)
			break;
		if (err) {
			if (!has_lost_a_poll)
				complain("out of memory, so polls are lost");
			has_lost_a_poll = true;
			if (args->is_single)
				return EXIT_FAILURE;
			continue;
		}
		tell_messages(page.snapshot, config->check);
		if (!config->check)
			tell_events(page.snapshot, args->is_single);

		bool found_none = args->is_single && !page.snapshot->device_count;

		if (args->format->shows_rates && !page.snapshot->has_rates && !found_none &&
		    !args->since)
			continue;
		/*
		 * Without a device, a file is still replaced, or its old readings would pass for
		 * new ones. And the report of a period must tell of the adapter that has left.
		 */
		bool has_report =
			!found_none || config->check || args->output || page.snapshot->since_ns;

		err = has_report ? show(args, &page, text) : 0;
		/* A report that was not delivered leaves its period to the next. */
		if (args->since && (!err || err == -EPIPE) &&
		    !since_file_save(monitor, args->since))
			return EXIT_FAILURE;
		if (err || found_none)
			return err == -EPIPE ? EXIT_SUCCESS : EXIT_FAILURE;
		left -= left != SIZE_MAX;
	}
	return EXIT_SUCCESS;
}

/* A full disk must neither drain a node nor hide a fault, so the verdict outranks a write. */
static int give_verdict(const struct args *args, struct monitor *monitor, struct buffer *text)
{
	char name[HOST_NAME_MAX + 1] = "";
	struct page page = { .config = monitor_config(monitor),
			     .host = host_name(args, name),
			     .prefix = args->prefix };

	/* Unlike a one-shot poll, this one ends soon after the deadline whatever hangs. */
	is_polling = true;

	int err = must_stop ? -EINTR : monitor_poll(monitor, false, &page.snapshot);

	is_polling = false;
	if (err) {
		complain("no verdict: %s", error_text(err));
		return status_of_doubt;
	}
	/* Checkers merge the two outputs, and take the first line for the verdict. */
	args->format->write(text, &page);
	print(args, text);
	tell_messages(page.snapshot, false);
	if (args->since)
		since_file_save(monitor, args->since);
	return verdict_status(args->convention, page.snapshot->health);
}

static int run_trace(struct args *args)
{
	char name[HOST_NAME_MAX + 1] = "";
	struct recording recording = { &args->config,	      &args->context, args->count,
				       host_name(args, name), args->output,   .stop = &must_stop };
	int status = record(&recording) ? EXIT_SUCCESS : EXIT_FAILURE;

	if (recording.is_stuck)
		detach_release(status);
	return status;
}

static int report(struct args *args, struct monitor **monitor, struct buffer *text)
{
	int failure = args->convention ? status_of_doubt : EXIT_FAILURE;

	if (args->is_single)
		detach();

	int err = monitor_new(&args->config, monitor);

	if (err)
		complain("cannot start: %s", error_text(err));
	if (err || (args->since && !since_file_load(*monitor, args->since)))
		return failure;
	return args->convention ? give_verdict(args, *monitor, text) : run(args, *monitor, text);
}

static int describe_ourselves(const struct args *args, struct buffer *text)
{
	if (args->help)
		write_help(text);
	else
		put(text, "rdmastat " RDMA_VERSION "\n");

	int err = print(&(struct args){ 0 }, text);

	return err && err != -EPIPE ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct args args = { 0 };
	struct buffer text = { 0 };
	struct monitor *monitor = NULL;
	enum convention convention = args_convention(argc, argv);
	int status;

	status_of_doubt = convention ? verdict_status(convention, HEALTH_UNKNOWN) : 0;
	catch_signals();
	if (!args_parse(&args, argc, argv))
		status = convention ? status_of_doubt : EXIT_USAGE;
	else if (args.help || args.version)
		status = describe_ourselves(&args, &text);
	else if (args.format->is_trace)
		status = run_trace(&args);
	else
		status = report(&args, &monitor, &text);
	takeover_end();

	/* The kernel may hold a thread, and with it our descriptors, long after we have exited. */
	if (!monitor_free(monitor))
		detach_release(status);
	args_free(&args);
	buffer_free(&text);
	return status;
}
