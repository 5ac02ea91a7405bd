#include "worker/env.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/file.h"
#include "source/proc.h"

/* A device has at most three batches waiting, so this is never full. Peak records get the rest. */
#define ROOM_FOR_BATCHES 4096
#define ROOM_WITH_PEAKS 32768
#define INTERVALS_OF_PEAKS 4
_Static_assert(ROOM_FOR_BATCHES >= 3 * LIMIT_DEVICES + BATCH_KINDS, "every job must fit");

/* Some of the host daemon's plugins use select(), which fails from descriptor 1024 on. */
#define MOST_KEPT_FILES 384

static int file_budget(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / 4 < MOST_KEPT_FILES ? (int)(limit.rlim_cur / 4) : MOST_KEPT_FILES;
}

struct env *env_new(struct config *config)
{
	struct env *env = malloc(sizeof(*env));
	struct ring *ring =
		ring_new(config->peak_interval_ns ? ROOM_WITH_PEAKS : ROOM_FOR_BATCHES, 0);

	if (!env || !ring) {
		free(env);
		ring_free(ring);
		config_free(config);
		return NULL;
	}
	*env = (struct env){ .config = *config, .file_budget = file_budget(), .ring = ring };
	*config = (struct config){ 0 };
	names_init(&env->names);
	netlink_stock_init(&env->sockets);

	char *root = env->config.root;

	for (size_t end = root ? strlen(root) : 0; end && root[end - 1] == '/'; end--)
		root[end - 1] = '\0';
	return env;
}

void env_free(struct env *env)
{
	for (struct batch *batch; (batch = ring_pop(env->ring));)
		batch_free(batch);
	ring_free(env->ring);
	netlink_stock_free(&env->sockets);
	names_free(&env->names);
	config_free(&env->config);
	free(env);
}

const char *env_root(const struct env *env)
{
	return env->config.root ? env->config.root : "";
}

int env_open(const struct env *env, const char *format, ...)
{
	char path[PATH_MAX];
	size_t length = strlen(env_root(env));
	va_list args;

	if (length >= sizeof(path) - 1)
		return -ENAMETOOLONG;
	memcpy(path, env_root(env), length + 1);
	path[length++] = '/';
	va_start(args, format);
	length += (size_t)vsnprintf(path + length, sizeof(path) - length, format, args);
	va_end(args);
	return length < sizeof(path) ? folder_open(AT_FDCWD, path) : -ENAMETOOLONG;
}

void *env_new_job(struct env *env, size_t size, void (*run)(struct job *),
		  void (*release)(struct job *))
{
	struct job *job = calloc(1, size);

	if (job)
		*job = (struct job){ .run = run, .free = release, .env = env };
	return job;
}

int env_open_proc(const struct env *env)
{
	int proc = env_open(env, "proc");
	int err = proc < 0 ? 0 : proc_check_ours(proc);

	if (err)
		close(proc);
	return err ? err : proc;
}

static size_t room_for_peaks(const struct env *env)
{
	size_t devices = atomic_load_explicit(&env->device_count, memory_order_relaxed);
	size_t room = devices * INTERVALS_OF_PEAKS * PEAK_RECORDS_PER_INTERVAL;

	return room < ROOM_WITH_PEAKS - ROOM_FOR_BATCHES ? room
							 : ROOM_WITH_PEAKS - ROOM_FOR_BATCHES;
}

void env_publish(struct env *env, struct batch *batch)
{
	size_t limit = batch->kind == BATCH_PEAKS ? room_for_peaks(env) : SIZE_MAX;

	batch->finished_ns = now_ns();
	if (batch->arena.failed || ring_push(env->ring, batch, limit))
		batch_free(batch);
}
