/* The host's memory, its page sizes and its huge-page pools. */
#include <unistd.h>

#include "collect/collector.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

static double read_pages(struct batch *out, int pools, const char *pool, const char *file)
{
	uint64_t pages;

	return text_to_u64(line_read(out, pools, "%s/%s", pool, file).text, &pages) ? (double)pages
										    : NAN;
}

static void read_pools(const struct env *env, struct batch *out)
{
	int pools = env_open(env, "sys/kernel/mm/hugepages");
	uint64_t size_bytes;

	listing_each(name, dir_list(&out->arena, pools, ".")) {
		if (!sysfs_parse_hugepage_size(name, &size_bytes))
			continue;

		struct entity *pool =
			batch_numbered(out, ENTITY_HUGEPAGES, "size_bytes", size_bytes);

		entity_add_gauge(pool, HUGEPAGES_PAGES,
				 read_pages(out, pools, name, "nr_hugepages"));
		entity_add_gauge(pool, HUGEPAGES_FREE_PAGES,
				 read_pages(out, pools, name, "free_hugepages"));
	}
	fd_close(pools);
}

static int collect_memory(void *state, const struct input *in, struct batch *out)
{
	struct entity *host = batch_entity(out, ENTITY_HOST);
	int proc = env_open(in->env, "proc");
	char text[8192];
	uint64_t bytes;

	(void)state;
	batch_check(out, file_read(proc, "meminfo", text, sizeof(text)));
	if (text_find_kib(text, "MemTotal:", &bytes))
		entity_add_gauge(host, HOST_MEMORY_TOTAL_BYTES, (double)bytes);
	entity_add_gauge(host, HOST_PAGE_BYTES, (double)sysconf(_SC_PAGESIZE));
	if (text_find_kib(text, "Hugepagesize:", &bytes))
		entity_add_gauge(host, HOST_HUGEPAGE_DEFAULT_BYTES, (double)bytes);
	if (config_wants_scope(in->config, SCOPE_HUGEPAGES))
		read_pools(in->env, out);
	fd_close(proc);
	return 0;
}

static bool wants_memory(const struct config *config)
{
	return config_wants(config, HOST_MEMORY_TOTAL_BYTES, HOST_HUGEPAGE_DEFAULT_BYTES,
			    HOST_PAGE_BYTES, GROUP_MEMORY_PERCENT) ||
	       config_wants_scope(config, SCOPE_HUGEPAGES);
}

const struct collector memory_collector = {
	.name = "the host's memory figures",
	.per = PER_HOST,
	.cadence = CADENCE_BRISK,
	.is_wanted = wants_memory,
	.collect = collect_memory,
};
