/*
 * A libibverbs program that owns whatever a test tells it to. It reads one command a line
 * and answers each with "ok NUMBER" or "error CAUSE". It greets with its pid, and exits at
 * the end of its input.
 *
 *   open DEVICE            a context with one PD and one CQ, used by what follows
 *   pd N, cq N             more of those; later objects use the newest
 *   mr BYTES [huge]        a registration, optionally on huge pages
 *   qp N STATE TYPE DEPTH  queue pairs, by default "reset rc 1"; answers the last one's number
 *   reconnect N            it is reset and made ready again, with its peer and its PSNs N further
 *   destroy N              the oldest queue pairs go
 *   churn MICROSECONDS     add a queue pair this often, and destroy the oldest 8 with every 8th
 *   churn_mr MICROSECONDS  the same with memory regions
 *   name HEX               the process takes these bytes as its name
 *   thread                 a new thread takes over; answers its id
 *   leave                  that thread exits, and the main thread goes on
 *   park                   that thread stays, and the main thread goes on
 *   release                the parked threads exit
 *   orphan                 a new thread takes over and the main thread exits; answers its id
 *   fork                   a child takes over and the parent sleeps; answers the child's pid
 */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "verbs_objects.h"

#define MAX_WORDS 5
#define MAX_PARKED 64
#define CHURN_BATCH 8

/* Only the thread that reads commands touches these. */
static struct objects objects;
static struct timespec churn_period;
static bool churning, churns_mrs;
static pid_t helper;
static pid_t parked[MAX_PARKED];
static int parked_count;

static sem_t main_resumes;
static sem_t parked_exit;

static long number(const char *word)
{
	return strtol(word, NULL, 0);
}

static void answer(long result)
{
	if (result < 0)
		printf("error %s\n", strerror((int)-result));
	else
		printf("ok %ld\n", result);
	fflush(stdout);
}

static long set_name(const char *hex)
{
	char name[16] = "";

	for (size_t i = 0; i < sizeof(name) - 1 && hex[2 * i] && hex[2 * i + 1]; i++)
		name[i] = (char)strtol((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return prctl(PR_SET_NAME, name) ? -errno : 0;
}

static long start_churn(long microseconds, bool of_mrs)
{
	churns_mrs = of_mrs;
	churn_period.tv_sec = microseconds / 1000000;
	churn_period.tv_nsec = microseconds % 1000000 * 1000;
	churning = microseconds > 0;
	return 0;
}

/* pthread_join() would return while the kernel still names the thread. */
static long await_exit(pid_t thread)
{
	while (tgkill(getpid(), thread, 0) == 0)
		usleep(1000);
	return 0;
}

static long release_parked(void)
{
	for (int i = 0; i < parked_count; i++)
		sem_post(&parked_exit);
	while (parked_count)
		await_exit(parked[--parked_count]);
	return 0;
}

static long hand_over_to_child(void)
{
	pid_t child = fork();

	if (child < 0)
		return -errno;
	if (child == 0)
		return getpid();
	for (;;)
		pause();
}

static void *serve_in_thread(void *unused);

static long hand_over_to_thread(bool main_exits)
{
	int parked_before = parked_count;
	pthread_t thread;

	if (gettid() != getpid() || parked_count == MAX_PARKED)
		return -EBUSY;
	int err = pthread_create(&thread, NULL, serve_in_thread, NULL);
	if (err)
		return -err;
	pthread_detach(thread);
	if (main_exits)
		pthread_exit(NULL);
	sem_wait(&main_resumes);
	return parked_count > parked_before ? 0 : await_exit(helper);
}

static bool is(const char *word, const char *command)
{
	return strcmp(word, command) == 0;
}

static long run(const char *const *word)
{
	if (is(word[0], "open"))
		return objects_open(&objects, word[1]);
	if (is(word[0], "name"))
		return set_name(word[1]);
	if (is(word[0], "thread") || is(word[0], "orphan"))
		return hand_over_to_thread(is(word[0], "orphan"));
	if (is(word[0], "release"))
		return release_parked();
	if (is(word[0], "fork"))
		return hand_over_to_child();
	if (!objects.cq)
		return -ENODEV;
	if (is(word[0], "pd"))
		return objects_add_pds(&objects, number(word[1]));
	if (is(word[0], "cq"))
		return objects_add_cqs(&objects, number(word[1]));
	if (is(word[0], "mr"))
		return objects_add_mr(&objects, (size_t)number(word[1]), is(word[2], "huge"));
	if (is(word[0], "qp"))
		return objects_add_qps(&objects, number(word[1]), *word[2] ? word[2] : "reset",
				       word[3], *word[4] ? (uint32_t)number(word[4]) : 1);
	if (is(word[0], "reconnect"))
		return objects_reconnect_newest_qp(&objects, (uint32_t)number(word[1]));
	if (is(word[0], "destroy"))
		return objects_destroy_oldest_qps(&objects, number(word[1]));
	if (is(word[0], "churn") || is(word[0], "churn_mr"))
		return start_churn(number(word[1]), is(word[0], "churn_mr"));
	return -EINVAL;
}

static bool churn_mr(long added)
{
	static struct ibv_mr *batch[CHURN_BATCH];
	static char memory[64];

	batch[added % CHURN_BATCH] = ibv_reg_mr(objects.pd, memory, sizeof(memory), 0);
	if (!batch[added % CHURN_BATCH])
		return false;
	for (size_t i = 0; added % CHURN_BATCH == 0 && i < CHURN_BATCH; i++)
		ibv_dereg_mr(batch[i]);
	return true;
}

/* In batches, so that the device's totals keep changing. A period of 0 stops it. */
static void churn_until_input(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	for (long added = 1; churning && ppoll(&input, 1, &churn_period, NULL) == 0; added++) {
		long surplus = added % CHURN_BATCH ? 0 : CHURN_BATCH;

		if (churns_mrs ? !churn_mr(added)
			       : objects_add_qps(&objects, 1, "reset", "rc", 1) < 0 ||
					 objects_destroy_oldest_qps(&objects, surplus))
			churning = false;
	}
}

/* Runs commands until "park" (true) or "leave" (false). */
static bool serve(void)
{
	for (;;) {
		const char *word[MAX_WORDS];
		char line[256];
		char *rest = line;

		churn_until_input();
		if (!fgets(line, sizeof(line), stdin))
			exit(EXIT_SUCCESS);
		for (int i = 0; i < MAX_WORDS; i++)
			word[i] = rest ? strsep(&rest, " \n") : "";
		if (is(word[0], "park") || is(word[0], "leave"))
			return is(word[0], "park");
		answer(run(word));
	}
}

static void *serve_in_thread(void *unused)
{
	helper = gettid();
	answer(helper);

	bool stays = serve();
	if (stays)
		parked[parked_count++] = helper;
	sem_post(&main_resumes);
	if (stays)
		sem_wait(&parked_exit);
	return unused;
}

int main(void)
{
	/* A command waiting in stdio's buffer would be invisible to ppoll(). */
	setvbuf(stdin, NULL, _IONBF, 0);
	sem_init(&main_resumes, 0, 0);
	sem_init(&parked_exit, 0, 0);
	answer(getpid());
	serve();
	return EXIT_SUCCESS;
}
