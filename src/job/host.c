#include "job/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/text.h"
#include "source/file.h"
#include "source/sysfs.h"

#define POOLS_FOLDER "sys/kernel/mm/hugepages"
#define MOST_POOLS 16

struct pool_files {
	uint64_t size_bytes;
	struct kept_file pages, free_pages;
};

struct host_job {
	struct job job;
	struct kept_file meminfo;
	struct pool_files pools[MOST_POOLS];
	size_t pool_count;
	bool listed; /* the sizes are fixed at boot */
};

static int read_file(struct env *env, struct kept_file *file, const char *folder_path,
		     const char *name, char *text, size_t size)
{
	int folder = env_open(env, "%s", folder_path);

	text[0] = '\0';
	if (folder < 0)
		return folder;

	int length = kept_open(file, folder_is_live(folder) ? &env->file_budget : NULL, folder,
			       name, text, size);

	close(folder);
	return length;
}

static void read_memory(struct host_job *self, struct host_batch *batch)
{
	char text[8192];
	uint64_t bytes;

	if (self->meminfo.budget)
		kept_read(&self->meminfo, text, sizeof(text));
	else
		read_file(self->job.env, &self->meminfo, "proc", "meminfo", text, sizeof(text));
	if (text_find_kib(text, "MemTotal:", &bytes))
		batch->memory_total_bytes = (double)bytes;
	if (text_find_kib(text, "Hugepagesize:", &bytes))
		batch->hugepage_default_bytes = (double)bytes;
}

static double read_pages(struct env *env, uint64_t size_bytes, struct kept_file *file,
			 const char *name)
{
	char folder[80], text[NUMBER_SIZE];
	uint64_t pages;

	if (file->budget) {
		kept_read(file, text, sizeof(text));
	} else {
		snprintf(folder, sizeof(folder), POOLS_FOLDER "/hugepages-%" PRIu64 "kB",
			 size_bytes / 1024);
		read_file(env, file, folder, name, text, sizeof(text));
	}
	return text_to_u64(text, &pages) ? (double)pages : NAN;
}

static int add_pool(void *context, const char *name)
{
	struct host_job *self = context;

	if (self->pool_count < MOST_POOLS)
		self->pool_count +=
			sysfs_parse_hugepage_size(name, &self->pools[self->pool_count].size_bytes);
	return 0;
}

static int by_size(const void *a, const void *b)
{
	return ORDER(((const struct pool_files *)a)->size_bytes,
		     ((const struct pool_files *)b)->size_bytes);
}

static void list_pools(struct host_job *self)
{
	int folder = env_open(self->job.env, POOLS_FOLDER);
	int err = folder < 0 ? folder : folder_list(folder, ".", add_pool, self);

	if (folder >= 0)
		close(folder);
	if (err)
		self->pool_count = 0;
	qsort(self->pools, self->pool_count, sizeof(*self->pools), by_size);
	self->listed = !is_shortage(err);
}

static void read_pools(struct host_job *self, struct host_batch *batch)
{
	struct env *env = self->job.env;

	if (!self->listed)
		list_pools(self);
	if (!slice_reserve(&batch->batch.arena, &batch->pools, self->pool_count))
		return;
	for (struct pool_files *pool = self->pools; pool < self->pools + self->pool_count; pool++)
		batch->pools.at[batch->pools.count++] = (struct hugepage_pool){
			pool->size_bytes,
			read_pages(env, pool->size_bytes, &pool->pages, "nr_hugepages"),
			read_pages(env, pool->size_bytes, &pool->free_pages, "free_hugepages"),
		};
}

static void run(struct job *job)
{
	struct host_job *self = (struct host_job *)job;
	const struct config *config = &job->env->config;
	struct host_batch *batch = batch_new(BATCH_HOST, sizeof(*batch));

	if (!batch)
		return;
	batch->memory_total_bytes = batch->hugepage_default_bytes = NAN;
	if (config->wanted[HOST_MEMORY_TOTAL_BYTES] ||
	    config->wanted[HOST_HUGEPAGE_DEFAULT_BYTES] || config->wanted[GROUP_MEMORY_PERCENT])
		read_memory(self, batch);
	if (config_wants_any(config, HUGEPAGES_PAGES, HUGEPAGES_FREE_PAGES))
		read_pools(self, batch);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct host_job *self = (struct host_job *)job;

	kept_close(&self->meminfo);
	for (size_t i = 0; i < self->pool_count; i++) {
		kept_close(&self->pools[i].pages);
		kept_close(&self->pools[i].free_pages);
	}
	free(self);
}

struct job *host_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct host_job), run, release);
}
