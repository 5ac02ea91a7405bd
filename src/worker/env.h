/* What all jobs share. It outlives the last of them, abandoned ones too. Any thread may use it. */
#pragma once

#include <stdatomic.h>

#include "config/config.h"
#include "source/netlink.h"
#include "worker/batch.h"
#include "worker/names.h"
#include "worker/pool.h"
#include "worker/ring.h"

struct env {
	struct config config;
	struct names names;
	struct netlink_stock sockets;
	atomic_int file_budget; /* how many more files may stay open */
	struct ring *ring;
	atomic_size_t device_count; /* peak records are allowed in proportion */
};

/* Takes what @config owns, also when it returns NULL because memory is short. */
struct env *env_new(struct config *config);
void env_free(struct env *env);

/* The root, ready to have "/sys" put behind it. */
const char *env_root(const struct env *env);
/* Opens a folder below the root. Returns the descriptor or a negative errno. */
__attribute__((format(printf, 2, 3))) int env_open(const struct env *env, const char *format, ...);
/* A zeroed struct of @size bytes that starts with a job, or NULL when memory is short. */
void *env_new_job(struct env *env, size_t size, void (*run)(struct job *),
		  void (*release)(struct job *));
/* Opens the root's proc/, or returns -ESRCH where it is not of our PID namespace. */
int env_open_proc(const struct env *env);

/* Hands @batch to the report, or frees it if it is incomplete or the ring has no room. */
void env_publish(struct env *env, struct batch *batch);

/* A sampler folds its ticks into this many records an interval. */
#define PEAK_RECORDS_PER_INTERVAL 16
