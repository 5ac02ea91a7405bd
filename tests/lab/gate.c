/*
 * Preloaded into a verbs program on Soft-RoCE, this gives it a quiet moment on each side of its
 * traffic, with its QPs connected. In the directory $GATE it makes ready.PID before its first send
 * and waits for the file "start". It makes done.PID when it is about to destroy a QP or to exit,
 * and waits for the file "end".
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <rdma/ib_user_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAUSE_MICROSECONDS 100000

struct ibv_qp;

static void pass(const char *announcement, const char *gate)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.%d", getenv("GATE"), announcement, getpid());
	close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	snprintf(path, sizeof(path), "%s/%s", getenv("GATE"), gate);
	while (access(path, F_OK) != 0)
		usleep(PAUSE_MICROSECONDS);
}

/* Soft-RoCE sends what a program has queued once that writes this command, without a request. */
static bool is_doorbell(const struct ib_uverbs_cmd_hdr *header, size_t size)
{
	return size == sizeof(*header) + sizeof(struct ib_uverbs_post_send) &&
	       header->command == IB_USER_VERBS_CMD_POST_SEND;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	static bool has_started;

	if (!has_started && is_doorbell(buf, n)) {
		pass("ready", "start");
		has_started = true;
	}
	return syscall(SYS_write, fd, buf, n);
}

/* On a busy machine perftest cannot time the CPU for its report, and exits at once. */
__attribute__((destructor)) static void end(void)
{
	pass("done", "end");
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	int (*destroy)(struct ibv_qp *) = dlsym(RTLD_NEXT, "ibv_destroy_qp");

	end();
	return destroy(qp);
}
