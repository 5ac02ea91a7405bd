#include "collect/res/res_pds.h"

#include "collect/res/res_totals.h"

/* How often to list again when a thread exits between the list and the look into /proc. */
#define MOST_ATTEMPTS 3

static int read_list(struct owner_finder *finder, struct res_query query, struct res_list *list,
		     struct keys *owners)
{
	for (int attempt = 0; attempt < MOST_ATTEMPTS && (!attempt || list->lost_a_thread);
	     attempt++)
		*list = res_list_read(finder, &query);
	vec_each(count, &list->counts)
		arena_add(&finder->out->arena, owners, count->owner);
	keys_sort(owners);
	return list->error;
}

/* The ids of PDs are not reused, so a PD that replaces another changes the hash too. */
static void take_fingerprints(struct res_pds_batch *batch, const struct batch *totals)
{
	uint64_t of_pds = 0;

	vec_each(pd, &batch->pds.objects)
		of_pds = hash_mix(hash_mix(of_pds, pd->key), pd->owner);
	batch->qps_fingerprint = hash_mix(of_pds, res_total(totals, DEVICE_QP));
	batch->batch.signature = hash_mix(hash_mix(of_pds, res_total(totals, DEVICE_CQ)),
					  res_total(totals, DEVICE_MR));
	batch->has_cm_ids = res_total(totals, DEVICE_CM_ID);
}

static int collect_pds(void *state, const struct input *in, struct batch *out)
{
	static const struct res_pds_batch nothing;
	const struct res_pds_batch *previous = in->previous ? (const void *)in->previous : &nothing;
	struct res_pds_batch *batch = (struct res_pds_batch *)out;
	struct owner_finder finder = owner_finder_begin(in, out);
	struct res_query contexts = { RES_CTX, &previous->contexts, .parents = &nothing.contexts };
	struct res_query pds = { RES_PD, &previous->pds, .parents = &batch->contexts };
	/* A list that the totals of this poll show to be empty is not asked for. */
	const struct batch *totals =
		in->optional_after && in->optional_after->started_ns > previous->batch.finished_ns
			? in->optional_after
			: NULL;
	int err = 0;

	(void)state;
	if (res_total(totals, DEVICE_CTX))
		err = read_list(&finder, contexts, &batch->contexts, &batch->context_owners);
	if (!err && res_total(totals, DEVICE_PD))
		err = read_list(&finder, pds, &batch->pds, &batch->pd_owners);
	owner_finder_end(&finder);
	/* A bare context is no use of the fabric: libraries open one on every device they find. */
	res_list_name_processes(&batch->pds, out);
	take_fingerprints(batch, in->optional_after);
	return err;
}

static bool wants_owners(const struct config *config)
{
	return config->wants_owners;
}

const struct collector res_pds_collector = {
	.name = "its PDs",
	.per = PER_DEVICE,
	.finds = PER_PROCESS,
	.optional_after = &res_totals_collector,
	.needs_netlink = true,
	.patience_ns = LOOKUP_PATIENCE_NS,
	.batch_size = sizeof(struct res_pds_batch),
	.is_wanted = wants_owners,
	.collect = collect_pds,
};
