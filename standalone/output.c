#include "output.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "escape.h"

static char last_text[2 * MESSAGE_SIZE];
static char held[16 * MESSAGE_SIZE]; /* whole lines; the oldest make room */
static size_t held_length;
static bool is_holding;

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

static void hold(const struct buffer *line)
{
	while (held_length + line->length > sizeof(held)) {
		const char *second = (const char *)memchr(held, '\n', held_length) + 1;

		held_length -= (size_t)(second - held);
		memmove(held, second, held_length);
	}
	memcpy(held + held_length, line->bytes, line->length);
	held_length += line->length;
}

bool complain(const char *format, ...)
{
	struct buffer line = { 0 };
	va_list args;

	va_start(args, format);
	vsnprintf(last_text, sizeof(last_text), format, args);
	va_end(args);
	put(&line, "rdmastat: ");
	put_printable(&line, last_text, SIZE_MAX);
	put_char(&line, '\n');
	if (line.failed)
		fputs("rdmastat: out of memory\n", stderr);
	else if (is_holding)
		hold(&line);
	else
		output_write(STDERR_FILENO, &line, NULL);
	buffer_free(&line);
	return false;
}

const char *last_complaint(void)
{
	return last_text;
}

void hold_complaints(void)
{
	is_holding = true;
}

void release_complaints(void)
{
	output_write(STDERR_FILENO, &(struct buffer){ held, .length = held_length }, NULL);
	is_holding = false;
	held_length = 0;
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

/* A report shows its findings, but a service's log must explain its alerts too. */
static bool is_for_the_log(const struct event *event, bool is_single)
{
	const struct metric *metric = event->metric;

	if (is_single)
		return metric->id == DEVICE_RESPONDING;
	return metric->kind == METRIC_GAUGE || metric->scope == SCOPE_COMMON || metric->link_error;
}

void tell_events(const struct snapshot *snapshot, bool is_single)
{
	char when[LOCAL_TIME_SIZE];

	vec_each(event, &snapshot->events)
		if (is_for_the_log(event, is_single))
			complain("%s: %s", local_time(when, snapshot->time_ns), event->text);
}
