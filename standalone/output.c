#include "output.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "escape.h"

#define MOST_HELD_BYTES (16 << 10)

static char last_text[2 * MESSAGE_SIZE];
static struct buffer unsent; /* whole lines for stderr; the oldest make room */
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

bool complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_text, sizeof(last_text), format, args);
	va_end(args);
	while (unsent.length > MOST_HELD_BYTES) {
		const char *second = (const char *)rawmemchr(unsent.bytes, '\n') + 1;

		unsent.length -= (size_t)(second - unsent.bytes);
		memmove(unsent.bytes, second, unsent.length);
	}
	put(&unsent, "rdmastat: ");
	put_printable(&unsent, last_text, SIZE_MAX);
	put_char(&unsent, '\n');
	if (unsent.failed) {
		fputs("rdmastat: out of memory\n", stderr);
		buffer_free(&unsent);
	}
	hold_complaints(is_holding);
	return false;
}

const char *last_complaint(void)
{
	return last_text;
}

void hold_complaints(bool should_hold)
{
	is_holding = should_hold;
	if (should_hold)
		return;
	output_write(STDERR_FILENO, &unsent, NULL);
	unsent.length = 0;
}

bool complain_of_write(const char *path, int err)
{
	return err == -EPIPE || complain("cannot write to %s: %s", path ? path : "standard output",
					 err == -ELOOP ? "it is a symbolic link" : error_text(err));
}

void tell_of_lost_poll(void)
{
	static bool is_told;

	if (!is_told)
		complain("out of memory, so polls are lost");
	is_told = true;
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
