#include "collect/host/uverbs.h"

#include "base/hash.h"
#include "collect/line.h"
#include "kernel/file.h"

static int collect_uverbs(void *state, const struct input *in, struct batch *out)
{
	struct uverbs_batch *uverbs = (struct uverbs_batch *)out;
	int class = env_open(in->env, "sys/class/infiniband_verbs");
	struct listing entries = dir_list(&out->arena, class, ".");

	(void)state;
	uverbs->is_known = !entries.err;
	listing_each(entry, entries) {
		if (strncmp(entry, "uverbs", strlen("uverbs")) != 0)
			continue;

		struct line name = line_read(out, class, "%s/ibdev", entry);

		arena_add(&out->arena, &uverbs->devices, hash_text(name.text));
		uverbs->is_known &= !name.err;
	}
	fd_close(class);
	keys_sort(&uverbs->devices);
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
