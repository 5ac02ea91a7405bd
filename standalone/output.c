#include "output.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "escape.h"
#include "view/takeover.h"

int output_write(int fd, const struct buffer *text, const volatile sig_atomic_t *stop)
{
	for (size_t done = 0, end = text->length; done < end;) {
		if (stop && *stop) {
			if (!done || text->bytes[done - 1] == '\n')
				break;

			const char *newline = memchr(text->bytes + done, '\n', end - done);

			end = newline ? (size_t)(newline + 1 - text->bytes) : end;
		}

		ssize_t written = write(fd, text->bytes + done, end - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

bool complain(const char *format, ...)
{
	char text[2 * MESSAGE_SIZE];
	struct buffer line = { 0 };
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put(&line, "rdmastat: ");
	put_printable(&line, text, SIZE_MAX);
	put_char(&line, '\n');
	if (line.failed)
		fputs("rdmastat: out of memory\n", stderr);
	else if (!takeover_hold_message(line.bytes, line.length))
		output_write(STDERR_FILENO, &line, NULL);
	buffer_free(&line);
	return false;
}

bool complain_of_write(const char *path, int err)
{
	return err == -EPIPE || complain("cannot write to %s: %s", path ? path : "standard output",
					 err == -ELOOP ? "it is a symbolic link" : error_text(err));
}

void tell_message(const struct note *message)
{
	complain("%s%s", message->kind == NOTE_DEBUG ? "debug: " : "", message->text);
}

/* Findings and saturated counters show in the report, but a service's log must explain its alerts.
 */
static bool is_for_the_log(const struct event *event, bool is_single)
{
	if (event->rule || event->metric->link_error)
		return !is_single;
	return event->metric->kind == METRIC_GAUGE || event->metric->scope == SCOPE_COMMON;
}

void tell_events(const struct snapshot *snapshot, bool is_single)
{
	char when[LOCAL_TIME_SIZE];

	vec_each(event, &snapshot->events)
		if (is_for_the_log(event, is_single))
			complain("%s: %s", local_time(when, snapshot->time_ns), event->text);
}
