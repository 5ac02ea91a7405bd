/* Which devices have a uverbs entry, without which no program can open them. */
#include <stdio.h>

#include "base/hash.h"
#include "collect/device/hardware.h"
#include "collect/host/discovery.h"
#include "kernel/file.h"

struct class_reader {
	struct uverbs_batch *out;
	int class;
};

static int read_entry(void *context, const char *entry)
{
	const struct class_reader *reader = context;
	char path[DEVICE_NAME_SIZE + 8], name[DEVICE_NAME_SIZE];

	if (strncmp(entry, "uverbs", strlen("uverbs")) != 0)
		return 0;
	snprintf(path, sizeof(path), "%s/ibdev", entry);

	int err = file_read_line(reader->class, path, name, sizeof(name));

	arena_add(&reader->out->batch.arena, &reader->out->devices, hash_text(name));
	return err;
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
	.is_wanted = hardware_is_judged,
	.collect = collect_uverbs,
};
