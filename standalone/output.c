#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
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

static int write_and_close(int fd, const struct buffer *text)
{
	int err = fd < 0 ? -errno : output_write(fd, text, NULL);

	return fd >= 0 && close(fd) != 0 && !err ? -errno : err;
}

/* A device or a pipe, or a link such as /dev/stdout to a file that we already write to. */
static bool is_stream(const char *path)
{
	struct stat target, link, ours;

	if (stat(path, &target) != 0 || lstat(path, &link) != 0)
		return false;
	for (int fd = STDOUT_FILENO; S_ISLNK(link.st_mode) && fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &ours) == 0 && ours.st_dev == target.st_dev &&
		    ours.st_ino == target.st_ino)
			return true;
	return !S_ISREG(target.st_mode);
}

int output_replace(const char *path, const struct buffer *text)
{
	/* As root we could replace /dev/null or /dev/stderr with a file. */
	if (is_stream(path))
		return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), text);
	return output_replace_file(path, text);
}

int output_replace_file(const char *path, const struct buffer *text)
{
	char draft[PATH_MAX];

	/* The ending keeps node_exporter from taking it for a *.prom file. */
	if (snprintf(draft, sizeof(draft), "%s.XXXXXX", path) >= (int)sizeof(draft))
		return -ENAMETOOLONG;

	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return -errno;

	mode_t mask = umask(0);

	umask(mask);
	fchmod(fd, 0666 & ~mask);

	int err = write_and_close(fd, text);

	if (!err && rename(draft, path) != 0)
		err = -errno;
	if (err)
		unlink(draft);
	return err;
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
