/* The host's memory, its page sizes and its huge-page pools. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "collect/collector.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

static double read_pages(struct batch *out, int dir, uint64_t size_bytes, const char *name)
{
	char path[80], text[NUMBER_SIZE];
	uint64_t pages;

	snprintf(path, sizeof(path), "hugepages-%" PRIu64 "kB/%s", size_bytes / 1024, name);
	batch_check(out, file_read(dir, path, text, sizeof(text)));
	return text_to_u64(text, &pages) ? (double)pages : NAN;
}

static int add_pool(void *context, const char *name)
{
	struct keys *sizes = context;
	uint64_t bytes;

	return sysfs_parse_hugepage_size(name, &bytes) ? vec_add(sizes, bytes) : 0;
}

static void read_pools(const struct env *env, struct batch *out)
{
	int dir = env_open(env, "sys/kernel/mm/hugepages");
	struct keys sizes = { 0 };

	batch_check(out, dir_list(dir, ".", add_pool, &sizes));
	keys_sort(&sizes);
	vec_each(size, &sizes) {
		struct entity *pool = batch_numbered(out, ENTITY_HUGEPAGES, "size_bytes", *size);

		entity_add_gauge(pool, HUGEPAGES_PAGES,
				 read_pages(out, dir, *size, "nr_hugepages"));
		entity_add_gauge(pool, HUGEPAGES_FREE_PAGES,
				 read_pages(out, dir, *size, "free_hugepages"));
	}
	vec_free(&sizes);
	fd_close(dir);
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
	if (config_wants_scope(in->config, SCOPE_HUGEPAGES))
		read_pools(in->env, out);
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
