#include "detach.h"

#include <dirent.h>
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

/* A lock or a pipe of the caller's would stay open for as long as the kernel holds the child. */
static void close_inherited(void)
{
	DIR *open_fds = opendir("/proc/self/fd");

	if (!open_fds)
		return;
	for (const struct dirent *entry; (entry = readdir(open_fds));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != to_parent && fd != dirfd(open_fds))
			close(fd);
	}
	dup2(dirfd(open_fds), STDIN_FILENO);
	closedir(open_fds);
}

void detach(void)
{
	sigset_t all, before;
	int ends[2];

	/* A caller may have closed stdout or stderr, whose numbers the pipe must not take. */
	while (fcntl(STDOUT_FILENO, F_GETFD) < 0 || fcntl(STDERR_FILENO, F_GETFD) < 0)
		if (open("/", O_PATH) < 0)
			return;
	if (pipe(ends) != 0)
		return;
	/* A caller that ignores SIGCHLD passes that on, and the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	child = fork();
	if (child != 0)
		close(ends[1]);
	if (child > 0)
		stand_in(ends[0], &before);
	close(ends[0]);
	if (child == 0) {
		to_parent = ends[1];
		close_inherited();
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
