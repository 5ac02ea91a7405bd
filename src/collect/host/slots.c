#include "collect/host/slots.h"

#include "collect/line.h"
#include "kernel/file.h"

struct slot {
	const char *name;
	/* A slash and the PCI address of a card's function or switch, less its last part. */
	const char *address;
};

struct slots_batch {
	struct batch batch;
	VEC(struct slot) slots;
};

const char *slot_of(const struct batch *slots, const char *path)
{
	const char *nearest = path, *found = "";

	if (!slots)
		return found;
	vec_each(slot, &((const struct slots_batch *)slots)->slots) {
		const char *at = strstr(path, slot->address);

		if (at && at > nearest) {
			nearest = at;
			found = slot->name;
		}
	}
	return found;
}

static int collect_slots(void *state, const struct input *in, struct batch *out)
{
	int dir = batch_check(out, env_open(in->env, "sys/bus/pci/slots"));

	(void)state;
	listing_each(name, dir_list(&out->arena, dir, ".")) {
		const char *address = line_read(out, dir, "%s/address", name).text;

		if (*address)
			arena_add(&out->arena, &((struct slots_batch *)out)->slots,
				  (struct slot){ name, arena_printf(&out->arena, "/%s", address) });
	}
	fd_close(dir);
	return 0;
}

const struct collector slots_collector = {
	.name = "the PCI slots",
	.per = PER_HOST,
	.cadence = CADENCE_SELDOM,
	.batch_size = sizeof(struct slots_batch),
	.collect = collect_slots,
};
