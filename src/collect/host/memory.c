/* The host's memory, its page sizes and its huge-page pools. */
#include <unistd.h>

#include "collect/collector.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

struct pool_reader {
	struct batch *out;
	int pools; /* the directory */
};

static double read_pages(const struct pool_reader *reader, const char *pool, const char *file)
{
	const char *text = line_read(reader->out, reader->pools, "%s/%s", pool, file).text;
	uint64_t pages;

	return text_to_u64(text, &pages) ? (double)pages : NAN;
}

static int read_pool(void *context, const char *name)
{
	const struct pool_reader *reader = context;
	uint64_t size_bytes;

	if (!sysfs_parse_hugepage_size(name, &size_bytes))
		return 0;

	struct entity *pool =
		batch_numbered(reader->out, ENTITY_HUGEPAGES, "size_bytes", size_bytes);

	entity_add_gauge(pool, HUGEPAGES_PAGES, read_pages(reader, name, "nr_hugepages"));
	entity_add_gauge(pool, HUGEPAGES_FREE_PAGES, read_pages(reader, name, "free_hugepages"));
	return 0;
}

static int collect_memory(void *state, const struct input *in, struct batch *out)
{
	struct entity *host = batch_entity(out, ENTITY_HOST);
	struct pool_reader reader = { out, env_open(in->env, "sys/kernel/mm/hugepages") };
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
		batch_check(out, dir_list(reader.pools, ".", read_pool, &reader));
	fd_close(proc);
	fd_close(reader.pools);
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
