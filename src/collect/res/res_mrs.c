#include "collect/res/res_mrs.h"

static int collect_mrs(void *state, const struct input *in, struct batch *out)
{
	static const struct res_mrs_batch nothing;
	const struct res_mrs_batch *previous = in->previous ? (const void *)in->previous : &nothing;
	struct res_mrs_batch *batch = (struct res_mrs_batch *)out;
	const struct res_pds_batch *pds = (const void *)in->after;
	struct dump_signs signs = { .fingerprint = pds->batch.signature };
	struct dump_decision decision =
		dump_decide(&previous->history, in->config, signs, out->started_ns);

	(void)state;
	if (in->config->debug)
		batch_note(out, NOTE_DEBUG, "%s: CQs and MRs %s: %s", in->device.name,
			   decision.is_due ? "dumped" : "not dumped", decision.reason);
	if (!decision.is_due)
		return COLLECT_UNCHANGED;

	struct owner_finder finder = owner_finder_begin(in, out);
	struct res_query cqs = { RES_CQ, &previous->cqs, &pds->contexts,
				 .pd_owners = &pds->pd_owners };
	struct res_query mrs = { RES_MR, &previous->mrs, &pds->pds, .pd_owners = &pds->pd_owners };

	if (in->config->wanted[GROUP_CQ])
		batch->cqs = res_list_read(&finder, &cqs);
	if (config_wants(in->config, GROUP_MR, GROUP_MR_BYTES))
		batch->mrs = res_list_read(&finder, &mrs);
	owner_finder_end(&finder);
	res_list_name_processes(&batch->cqs, out);
	res_list_name_processes(&batch->mrs, out);
	batch->history = previous->history;
	dump_record(&batch->history, in->config, signs.fingerprint, out->started_ns, now_ns(),
		    batch->cqs.error || batch->mrs.error);
	/* Only QPs have states that settle. */
	batch->history.must_settle = false;
	if (!batch->history.failures && !in->config->list_qps)
		out->period_ns = in->config->qp_interval_ns;
	return 0;
}

static bool wants_mrs(const struct config *config)
{
	return config_wants(config, GROUP_CQ, GROUP_MR, GROUP_MR_BYTES);
}

const struct collector res_mrs_collector = {
	.name = "its CQs and MRs",
	.per = PER_DEVICE,
	.finds = PER_PROCESS,
	.after = &res_pds_collector,
	.needs_netlink = true,
	.patience_ns = DUMP_PATIENCE_NS,
	.batch_size = sizeof(struct res_mrs_batch),
	.is_wanted = wants_mrs,
	.collect = collect_mrs,
};
