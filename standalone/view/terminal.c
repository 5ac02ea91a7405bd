#include "view/terminal.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* A serial console does not know its size. */
#define USUAL_COLUMNS 80
#define USUAL_LINES 24
#define FEWEST_COLUMNS 20
/* The alternate screen, without a cursor. */
#define ENTER "\033[?1049h\033[?25l"
/* It is erased first, because after a resize tmux would carry some of its lines back. */
#define LEAVE "\033[m\033[H\033[J\033[?25h\033[?1049l"

volatile sig_atomic_t takeover_needs_redraw;
static volatile sig_atomic_t is_active;

struct screen screen_measure(void)
{
	const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
		return (struct screen){ 0 };
	return (struct screen){
		.columns = size.ws_col ? MAX(size.ws_col, FEWEST_COLUMNS) : USUAL_COLUMNS,
		.lines = size.ws_row ? size.ws_row : USUAL_LINES,
		.has_colour = !(no_colour && *no_colour) && kind && strcmp(kind, "dumb") != 0,
	};
}

/* A terminal that has gone, or reads nothing, must not keep a signal from ending the process. */
static void send_to_terminal(const char *sequence)
{
	if (poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, 1000) == 0)
		return;
	while (write(STDOUT_FILENO, sequence, strlen(sequence)) < 0 && errno == EINTR)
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
		send_to_terminal(LEAVE);
	raise(number);
	catch_once(number);
	if (is_active)
		send_to_terminal(ENTER);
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
	send_to_terminal(ENTER);
}

void takeover_end(void)
{
	if (is_active)
		send_to_terminal(LEAVE);
	is_active = false;
}
