/*
 * Preloaded into a collector, this adds up the CPU time that it spends inside socket calls,
 * where the kernel runs a dump, in the 8-byte file that NETLINK_CLOCK names.
 *
 * The kernel's cost grows with the square of the queue pairs. At 100,000 it is so much the
 * larger part that a collector's own share would drown in a difference of two runs.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic int64_t *total_ns;

__attribute__((constructor)) static void map_total(void)
{
	const char *path = getenv("NETLINK_CLOCK");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	total_ns = mmap(NULL, sizeof(*total_ns), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (total_ns == MAP_FAILED)
		err(EXIT_FAILURE, "NETLINK_CLOCK");
	close(fd);
}

static int64_t thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static ssize_t book(int64_t began, ssize_t result)
{
	*total_ns += thread_ns() - began;
	return result;
}

/* These two are what libmnl calls. */
ssize_t sendto(int fd, const void *buf, size_t n, int flags, __CONST_SOCKADDR_ARG addr,
	       socklen_t addr_len)
{
	int64_t began = thread_ns();

	return book(began, syscall(SYS_sendto, fd, buf, n, flags, addr, addr_len));
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	int64_t began = thread_ns();

	return book(began, syscall(SYS_recvmsg, fd, message, flags));
}
