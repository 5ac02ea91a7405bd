#include "detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t to_parent = -1, child;

static void forward(int number)
{
	kill(child, number);
}

static _Noreturn void stand_in(int from_child, const sigset_t *mask)
{
	struct sigaction action = { .sa_handler = forward, .sa_flags = SA_RESTART };
	unsigned char early_status;
	int status = 0;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (read(from_child, &early_status, 1) == 1)
		_exit(early_status);
	if (waitpid(child, &status, 0) < 0)
		_exit(EXIT_FAILURE);
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WEXITSTATUS(status));
}

/* A caller may have closed stdout or stderr, whose numbers the pipe must not take. */
static int move_up(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

void detach(void)
{
	sigset_t all, before;
	int ends[2];

	if (pipe(ends) != 0)
		return;
	ends[0] = move_up(ends[0]);
	ends[1] = move_up(ends[1]);
	/* A caller that ignores SIGCHLD passes that on, and the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	child = ends[0] < 0 || ends[1] < 0 ? -1 : fork();
	if (child != 0)
		close(ends[1]);
	if (child > 0)
		stand_in(ends[0], &before);
	close(ends[0]);
	if (child == 0) {
		to_parent = ends[1];
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void detach_release(int status)
{
	unsigned char byte = (unsigned char)status;

	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	while (to_parent >= 0 && write(to_parent, &byte, 1) < 0 && errno == EINTR)
		continue;
}
