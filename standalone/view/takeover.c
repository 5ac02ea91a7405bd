#include "view/takeover.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "snapshot.h"

/* The alternate screen, without a cursor. */
#define ENTER "\033[?1049h\033[?25l"
/* It is erased first, because after a resize tmux would carry some of its lines back. */
#define LEAVE "\033[m\033[H\033[J\033[?25h\033[?1049l"

volatile sig_atomic_t takeover_needs_redraw;

static volatile sig_atomic_t is_active;
static char last_message[MESSAGE_SIZE];
static char held[16 * MESSAGE_SIZE]; /* whole lines; the oldest make room */
static size_t held_length;

/* Where the terminal has gone, there is nobody to tell. */
static void send_to(int fd, const char *bytes, size_t length)
{
	while (write(fd, bytes, length) < 0 && errno == EINTR)
		continue;
}

static void on_resize(int number)
{
	(void)number;
	takeover_needs_redraw = true;
}

static void on_leave(int number);

static void catch_once(int number)
{
	struct sigaction action = { .sa_handler = on_leave,
				    .sa_flags = (int)(SA_RESETHAND | SA_NODEFER) };

	sigaction(number, &action, NULL);
}

/* The signal then does what it would have done. Only a stop returns from that. */
static void on_leave(int number)
{
	int saved_errno = errno;

	if (is_active)
		send_to(STDOUT_FILENO, LEAVE, strlen(LEAVE));
	raise(number);
	catch_once(number);
	if (is_active)
		send_to(STDOUT_FILENO, ENTER, strlen(ENTER));
	takeover_needs_redraw = true;
	errno = saved_errno;
}

void takeover_begin(void)
{
	sigaction(SIGWINCH, &(struct sigaction){ .sa_handler = on_resize }, NULL);
	catch_once(SIGTSTP);
	catch_once(SIGHUP);
	catch_once(SIGQUIT);
	is_active = true;
	send_to(STDOUT_FILENO, ENTER, strlen(ENTER));
}

void takeover_end(void)
{
	if (!is_active)
		return;
	is_active = false;
	send_to(STDOUT_FILENO, LEAVE, strlen(LEAVE));
	send_to(STDERR_FILENO, held, held_length);
}

bool takeover_hold_message(const char *line, size_t length)
{
	if (!is_active)
		return false;
	snprintf(last_message, sizeof(last_message), "%.*s", (int)length - 1, line);
	if (!isatty(STDERR_FILENO) || length > sizeof(held))
		return false;
	while (held_length + length > sizeof(held)) {
		const char *second = (const char *)memchr(held, '\n', held_length) + 1;

		held_length -= (size_t)(second - held);
		memmove(held, second, held_length);
	}
	memcpy(held + held_length, line, length);
	held_length += length;
	return true;
}

const char *takeover_last_message(void)
{
	return *last_message ? last_message : NULL;
}
