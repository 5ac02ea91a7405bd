/*
 * Preloaded into collectd, this keeps the bytes of heap in use in the file /run/heap.
 *
 * Resident memory follows the longest that collectd's write queue has ever been, which would
 * hide a slow leak.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int file;

static void *record(void *unused)
{
	for (;;) {
		struct mallinfo2 heap = mallinfo2();
		char line[32];
		int length =
			snprintf(line, sizeof(line), "Heap: %12zu\n", heap.uordblks + heap.hblkhd);

		if (pwrite(file, line, (size_t)length, 0) != length)
			return unused;
		usleep(103000); /* out of step with the polls */
	}
}

__attribute__((constructor)) static void start(void)
{
	sigset_t all, before;
	pthread_t thread;

	file = open("/run/heap", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (file < 0 || pthread_create(&thread, NULL, record, NULL))
		err(EXIT_FAILURE, "heap meter");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
