/* The host's memory, its page sizes and its huge-page pools. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "collect/collector.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

struct pools {
	struct batch *out;
	int dir;
};

static double read_pages(const struct pools *pools, const char *pool, const char *name)
{
	char path[80], text[NUMBER_SIZE];
	uint64_t pages;

	snprintf(path, sizeof(path), "%s/%s", pool, name);
	batch_check(pools->out, file_read(pools->dir, path, text, sizeof(text)));
	return text_to_u64(text, &pages) ? (double)pages : NAN;
}

static int add_pool(void *context, const char *name)
{
	const struct pools *pools = context;
	uint64_t bytes;

	if (!sysfs_parse_hugepage_size(name, &bytes))
		return 0;

	struct entity *pool = batch_numbered(pools->out, ENTITY_HUGEPAGES, "size_bytes", bytes);

	entity_add_gauge(pool, HUGEPAGES_PAGES, read_pages(pools, name, "nr_hugepages"));
	entity_add_gauge(pool, HUGEPAGES_FREE_PAGES, read_pages(pools, name, "free_hugepages"));
	return 0;
}

static bool wants_meminfo(const struct config *config)
{
	return config_wants(config, HOST_MEMORY_TOTAL_BYTES, HOST_HUGEPAGE_DEFAULT_BYTES,
			    GROUP_MEMORY_PERCENT);
}

static int collect_memory(void *state, const struct input *in, struct batch *out)
{
	int proc = wants_meminfo(in->config) ? env_open(in->env, "proc") : -ENOENT;
	struct entity *host = batch_entity(out, ENTITY_HOST);
	char text[8192] = "";
	uint64_t bytes;

	(void)state;
	batch_check(out, file_read(proc, "meminfo", text, sizeof(text)));
	fd_close(proc);
	if (text_find_kib(text, "MemTotal:", &bytes))
		entity_add_gauge(host, HOST_MEMORY_TOTAL_BYTES, (double)bytes);
	entity_add_gauge(host, HOST_PAGE_BYTES, (double)sysconf(_SC_PAGESIZE));
	if (text_find_kib(text, "Hugepagesize:", &bytes))
		entity_add_gauge(host, HOST_HUGEPAGE_DEFAULT_BYTES, (double)bytes);
	if (!config_wants_scope(in->config, SCOPE_HUGEPAGES))
		return 0;

	struct pools pools = { out, env_open(in->env, "sys/kernel/mm/hugepages") };

	batch_check(out, dir_list(pools.dir, ".", add_pool, &pools));
	fd_close(pools.dir);
	return 0;
}

static bool wants_memory(const struct config *config)
{
	return wants_meminfo(config) || config->wanted[HOST_PAGE_BYTES] ||
	       config_wants_scope(config, SCOPE_HUGEPAGES);
}

const struct collector memory_collector = {
	.name = "the host's memory figures",
	.per = PER_HOST,
	.is_wanted = wants_memory,
	.collect = collect_memory,
};
