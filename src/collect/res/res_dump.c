#include "collect/res/res_dump.h"

#include "kernel/nldev.h"

#define DUMP_PATIENCE_NS (30 * SECOND_NS)

static struct res_list dump_list(struct owner_finder *finder, enum resource_kind kind,
				 const struct res_list *earlier, struct listed_qps *qps)
{
	const struct res_pds_batch *pds = (const void *)finder->in->after;
	const struct res_list *parents = kind == RES_CQ ? &pds->contexts : &pds->pds;
	struct res_list list = res_list_read(
		finder, &(struct res_query){ kind, earlier, parents, &pds->pds, qps });

	vec_each(count, &list.counts)
		if (owner_pid(count->owner))
			arena_add(&finder->out->arena, &finder->out->keys, count->owner);
	return list;
}

static bool wants_qps(const struct config *config)
{
	return config->list_qps || config_wants(config, GROUP_QP, GROUP_QP_RTS, GROUP_QP_ERROR,
						GROUP_SQ_WQES, GROUP_RQ_WQES);
}

static void dump_lists(struct owner_finder *finder, const struct res_dump_batch *previous)
{
	const struct input *in = finder->in;
	struct batch *out = finder->out;
	struct res_dump_batch *batch = (struct res_dump_batch *)out;
	struct listed_qps *listed = in->config->list_qps ? &batch->listed_qps : NULL;

	if (in->config->wanted[GROUP_CQ])
		batch->cqs = dump_list(finder, RES_CQ, &previous->cqs, NULL);
	if (config_wants(in->config, GROUP_MR, GROUP_MR_BYTES))
		batch->mrs = dump_list(finder, RES_MR, &previous->mrs, NULL);
	if (wants_qps(in->config))
		batch->qps = dump_list(finder, RES_QP, &previous->qps, listed);
	if (batch->qps.error)
		batch->listed_qps.count = 0;
	if (batch->listed_qps.count >= LIMIT_LISTED_QPS)
		batch_note(out, NOTE_FAULT,
			   "%s: the limit of %d listed QPs is reached: the rest are only counted",
			   in->device.name, LIMIT_LISTED_QPS);
	keys_sort(&out->keys);
}

static int add_to_fingerprint(void *context, const char *kind, uint64_t count)
{
	uint64_t *fingerprint = context;

	if (strcmp(kind, "qp") == 0 || strcmp(kind, "cq") == 0 || strcmp(kind, "mr") == 0)
		*fingerprint = hash_mix(*fingerprint, count);
	return 0;
}

static int collect_dump(void *state, const struct input *in, struct batch *out)
{
	static const struct res_dump_batch nothing;
	const struct res_dump_batch *previous =
		in->previous ? (const void *)in->previous : &nothing;
	struct res_dump_batch *batch = (struct res_dump_batch *)out;
	uint64_t fingerprint = ((const struct res_pds_batch *)in->after)->fingerprint;
	struct owner_finder finder = owner_finder_begin(in, out);

	batch_check(out, nldev_get_totals(in->socket, in->device.index, add_to_fingerprint,
					  &fingerprint));

	uint64_t began_ns = now_ns();
	struct dump_decision decision =
		dump_decide(&previous->history, in->config, fingerprint, began_ns);

	(void)state;
	if (in->config->debug)
		batch_note(out, NOTE_DEBUG, "%s: %s: %s", in->device.name,
			   decision.is_due ? "dumped" : "not dumped", decision.reason);
	if (decision.is_due) {
		dump_lists(&finder, previous);
		batch->history = previous->history;
		dump_record(&batch->history, in->config, fingerprint, began_ns, now_ns(),
			    batch->cqs.error || batch->mrs.error || batch->qps.error);
	}
	owner_finder_end(&finder);
	return decision.is_due ? 0 : COLLECT_UNCHANGED;
}

static bool wants_dump(const struct config *config)
{
	return wants_qps(config) || config_wants(config, GROUP_CQ, GROUP_MR, GROUP_MR_BYTES);
}

const struct collector res_dump_collector = {
	.name = "its QPs, CQs and MRs",
	.per = PER_DEVICE,
	.finds = PER_PROCESS,
	.after = &res_pds_collector,
	.needs_netlink = true,
	.patience_ns = DUMP_PATIENCE_NS,
	.batch_size = sizeof(struct res_dump_batch),
	.is_wanted = wants_dump,
	.collect = collect_dump,
};
