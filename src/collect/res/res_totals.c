#include "collect/res/res_totals.h"

#include "kernel/nldev.h"

/* These metrics have the kernel's names for the kinds. */
static const enum metric_id totals[] = { DEVICE_QP,  DEVICE_CQ,	 DEVICE_MR,    DEVICE_PD,
					 DEVICE_SRQ, DEVICE_CTX, DEVICE_CM_ID, METRIC_COUNT };

static int add_total(void *device, const struct nldev_counter *total)
{
	for (const enum metric_id *id = totals; *id != METRIC_COUNT; id++)
		if (total->has_value && *total->name == *metrics[*id].name &&
		    strcmp(total->name, metrics[*id].name) == 0)
			entity_add_gauge(device, *id, (double)total->value);
	return 0;
}

static int collect_totals(void *state, const struct input *in, struct batch *out)
{
	(void)state;
	return nldev_get_totals(in->socket, in->device.index, add_total,
				batch_entity(out, ENTITY_DEVICE));
}

uint64_t res_total(const struct batch *batch, enum metric_id id)
{
	const struct reading *total = batch ? entity_reading(batch->entities.at[0], id) : NULL;

	return total ? (uint64_t)total->value : UINT64_MAX;
}

static bool wants_totals(const struct config *config)
{
	return config_wants_list(config, totals) || config->wants_owners;
}

const struct collector res_totals_collector = {
	.name = "its totals of objects",
	.per = PER_DEVICE,
	.needs_netlink = true,
	.is_wanted = wants_totals,
	.collect = collect_totals,
};
