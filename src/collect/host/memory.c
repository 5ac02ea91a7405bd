/* The host's memory, its page sizes and its huge-page pools. */
#include <math.h>
#include <unistd.h>

#include "collect/collector.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

#define POOLS_DIR "sys/kernel/mm/hugepages"

struct pool {
	uint64_t size_bytes;
	char name[48];
	struct kept_file pages, free_pages;
};

struct memory_state {
	struct kept_file meminfo;
	VEC(struct pool) pools;
	bool knows_pools; /* their sizes are fixed at boot */
};

static void read_kept(struct env *env, struct batch *out, struct kept_file *file,
		      const char *dir_path, const char *name, char *text, size_t size)
{
	if (file->budget) {
		kept_read(file, text, size);
		return;
	}

	int dir = env_open(env, "%s", dir_path);

	batch_check(out, kept_open(file, dir_is_live(dir) ? &env->file_budget : NULL, dir, name,
				   text, size));
	fd_close(dir);
}

static double read_pages(struct env *env, struct batch *out, struct kept_file *file,
			 const struct pool *pool, const char *name)
{
	char path[80], text[NUMBER_SIZE];
	uint64_t pages;

	stpcpy(stpcpy(stpcpy(path, pool->name), "/"), name);
	read_kept(env, out, file, POOLS_DIR, path, text, sizeof(text));
	return text_to_u64(text, &pages) ? (double)pages : NAN;
}

static int add_pool(void *state, const char *name)
{
	struct pool pool = { 0 };

	if (!sysfs_parse_hugepage_size(name, &pool.size_bytes) ||
	    !text_copy(pool.name, sizeof(pool.name), name))
		return 0;
	return vec_add(&((struct memory_state *)state)->pools, pool);
}

static void read_pools(struct memory_state *self, struct env *env, struct batch *out)
{
	if (!self->knows_pools) {
		int dir = env_open(env, POOLS_DIR);

		self->pools.count = 0;
		self->knows_pools =
			!is_out_of_resources(batch_check(out, dir_list(dir, ".", add_pool, self)));
		fd_close(dir);
	}
	for (size_t i = 0; self->knows_pools && i < self->pools.count; i++) {
		struct pool *pool = &self->pools.at[i];
		struct entity *entity =
			batch_numbered(out, ENTITY_HUGEPAGES, "size_bytes", pool->size_bytes);

		entity_add_gauge(entity, HUGEPAGES_PAGES,
				 read_pages(env, out, &pool->pages, pool, "nr_hugepages"));
		entity_add_gauge(entity, HUGEPAGES_FREE_PAGES,
				 read_pages(env, out, &pool->free_pages, pool, "free_hugepages"));
	}
}

static bool wants_meminfo(const struct config *config)
{
	return config_wants(config, HOST_MEMORY_TOTAL_BYTES, HOST_HUGEPAGE_DEFAULT_BYTES,
			    GROUP_MEMORY_PERCENT);
}

static int collect_memory(void *state, const struct input *in, struct batch *out)
{
	struct memory_state *self = state;
	struct entity *host = batch_entity(out, ENTITY_HOST);
	char text[8192];
	uint64_t bytes;

	text[0] = '\0';
	if (wants_meminfo(in->config))
		read_kept(in->env, out, &self->meminfo, "proc", "meminfo", text, sizeof(text));
	if (text_find_kib(text, "MemTotal:", &bytes))
		entity_add_gauge(host, HOST_MEMORY_TOTAL_BYTES, (double)bytes);
	entity_add_gauge(host, HOST_PAGE_BYTES, (double)sysconf(_SC_PAGESIZE));
	if (text_find_kib(text, "Hugepagesize:", &bytes))
		entity_add_gauge(host, HOST_HUGEPAGE_DEFAULT_BYTES, (double)bytes);
	if (config_wants_scope(in->config, SCOPE_HUGEPAGES))
		read_pools(self, in->env, out);
	return 0;
}

static void free_memory(void *state)
{
	struct memory_state *self = state;

	kept_close(&self->meminfo);
	vec_each(pool, &self->pools) {
		kept_close(&pool->pages);
		kept_close(&pool->free_pages);
	}
	vec_free(&self->pools);
}

static bool wants_memory(const struct config *config)
{
	return wants_meminfo(config) || config->wanted[HOST_PAGE_BYTES] ||
	       config_wants_scope(config, SCOPE_HUGEPAGES);
}

const struct collector memory_collector = {
	.name = "the host's memory figures",
	.per = PER_HOST,
	.state_size = sizeof(struct memory_state),
	.is_wanted = wants_memory,
	.collect = collect_memory,
	.free = free_memory,
};
