#include "collect/host/uverbs.h"

#include "base/hash.h"
#include "collect/host/discovery.h"
#include "collect/line.h"
#include "kernel/file.h"

struct class_reader {
	struct uverbs_batch *out;
	int class;
};

static int read_entry(void *context, const char *entry)
{
	const struct class_reader *reader = context;
	struct batch *out = &reader->out->batch;

	if (strncmp(entry, "uverbs", strlen("uverbs")) != 0)
		return 0;

	struct line name = line_read(out, reader->class, "%s/ibdev", entry);

	arena_add(&out->arena, &reader->out->devices, hash_text(name.text));
	return name.err;
}

static int collect_uverbs(void *state, const struct input *in, struct batch *out)
{
	struct class_reader reader = { (struct uverbs_batch *)out,
				       env_open(in->env, "sys/class/infiniband_verbs") };

	(void)state;
	reader.out->is_known = !batch_check(out, dir_list(reader.class, ".", read_entry, &reader));
	fd_close(reader.class);
	keys_sort(&reader.out->devices);
	return 0;
}

const struct collector uverbs_collector = {
	.name = "the uverbs entries",
	.per = PER_HOST,
	.cadence = CADENCE_SELDOM,
	.after = &discovery_collector,
	.batch_size = sizeof(struct uverbs_batch),
	.is_wanted = health_is_judged,
	.collect = collect_uverbs,
};
