#include "collect/res/res_dump.h"

#include "collect/port/port_sums.h"
#include "collect/port/ports.h"
#include "kernel/nldev.h"

struct dump_state {
	struct port_set ports; /* for PacketShares */
	bool knows_retries;
	uint64_t retries, retries_rose_ns, storm_began_ns;
};

/* What is cheap to learn before a dump. */
struct totals {
	uint64_t fingerprint;
	bool has_cm_ids;
};

static bool wants_qps(const struct config *config)
{
	return config->list_qps || config_wants_packet_shares(config) ||
	       config_wants(config, GROUP_QP, GROUP_QP_RTS, GROUP_QP_ERROR, GROUP_SQ_WQES,
			    GROUP_RQ_WQES);
}

static struct res_list dump_list(struct owner_finder *finder, enum resource_kind kind,
				 const struct res_list *earlier)
{
	const struct res_pds_batch *pds = (const void *)finder->in->after;
	const struct res_list *parents = kind == RES_CQ ? &pds->contexts : &pds->pds;

	return res_list_read(finder,
			     &(struct res_query){ kind, earlier, parents, .pds = &pds->pds });
}

static void list_processes(struct batch *out, const struct res_list *list)
{
	vec_each(count, &list->counts)
		if (owner_pid(count->owner))
			arena_add(&out->arena, &out->keys, count->owner);
}

static void dump_lists(struct dump_state *self, struct owner_finder *finder, struct totals totals,
		       bool is_of_qps_alone, const struct res_dump_batch *previous)
{
	const struct config *config = finder->in->config;
	struct batch *out = finder->out;
	struct res_dump_batch *batch = (struct res_dump_batch *)out;
	uint64_t began_ns = now_ns();

	batch->cqs = !is_of_qps_alone && config->wanted[GROUP_CQ]
			     ? dump_list(finder, RES_CQ, &previous->cqs)
			     : res_list_copy(&out->arena, &previous->cqs);
	batch->mrs = !is_of_qps_alone && config_wants(config, GROUP_MR, GROUP_MR_BYTES)
			     ? dump_list(finder, RES_MR, &previous->mrs)
			     : res_list_copy(&out->arena, &previous->mrs);
	if (wants_qps(config))
		batch->qps = qp_dump_read(finder, &self->ports, totals.has_cm_ids, &previous->qps,
					  &previous->details.shares, &batch->details);
	list_processes(out, &batch->cqs);
	list_processes(out, &batch->mrs);
	list_processes(out, &batch->qps);
	keys_sort(&out->keys);

	uint64_t ended_ns = now_ns() - batch->details.slept_ns;

	batch->history = previous->history;
	if (is_of_qps_alone)
		dump_record_qps(&batch->history, config, began_ns, ended_ns);
	else
		dump_record(&batch->history, config, totals.fingerprint, began_ns, ended_ns,
			    batch->cqs.error || batch->mrs.error || batch->qps.error);
}

static int add_total(void *context, const char *kind, uint64_t count)
{
	struct totals *totals = context;

	if (strcmp(kind, "qp") == 0 || strcmp(kind, "cq") == 0 || strcmp(kind, "mr") == 0)
		totals->fingerprint = hash_mix(totals->fingerprint, count);
	totals->has_cm_ids |= count && strcmp(kind, "cm_id") == 0;
	return 0;
}

/* Half the calm, so that there is a look for whatever derive/ takes for a new storm. */
static void watch_retries(struct dump_state *self, const struct batch *ports)
{
	uint64_t retries;

	if (!sum_retries(&ports->entities, &retries))
		return;
	if (self->knows_retries && retries > self->retries) {
		if (!self->retries_rose_ns ||
		    ports->finished_ns >= self->retries_rose_ns + STORM_CALM_NS / 2)
			self->storm_began_ns = ports->finished_ns;
		self->retries_rose_ns = ports->finished_ns;
	}
	self->knows_retries = true;
	self->retries = retries;
}

static struct port_signals read_signals(struct dump_state *self, const struct input *in,
					const struct res_dump_batch *previous,
					struct res_dump_batch *batch)
{
	if (!in->consulted || !wants_qps(in->config))
		return (struct port_signals){ 0 };
	watch_retries(self, in->consulted);
	return (struct port_signals){
		.retries_rose = self->storm_began_ns > previous->batch.started_ns,
		.packets_moved = config_wants_packet_shares(in->config) &&
				 sum_packets(&in->consulted->entities, &batch->ports_packets) &&
				 batch->ports_packets != previous->ports_packets,
	};
}

static int collect_dump(void *state, const struct input *in, struct batch *out)
{
	static const struct res_dump_batch nothing;
	const struct res_dump_batch *previous =
		in->previous ? (const void *)in->previous : &nothing;
	struct totals totals = { .fingerprint =
					 ((const struct res_pds_batch *)in->after)->fingerprint };
	struct owner_finder finder = owner_finder_begin(in, out);

	batch_check(out, nldev_get_totals(in->socket, in->device.index, add_total, &totals));

	struct port_signals signals =
		read_signals(state, in, previous, (struct res_dump_batch *)out);
	struct dump_decision of_all =
		dump_decide(&previous->history, in->config, totals.fingerprint, now_ns());
	struct dump_decision of_qps = dump_decide_qps(&previous->history, signals, now_ns());
	struct dump_decision decision = of_qps.is_due && !of_all.is_due ? of_qps : of_all;

	if (in->config->debug)
		batch_note(out, NOTE_DEBUG, "%s: %s: %s", in->device.name,
			   decision.is_due ? "dumped" : "not dumped", decision.reason);
	if (decision.is_due)
		dump_lists(state, &finder, totals, !of_all.is_due, previous);
	owner_finder_end(&finder);
	return decision.is_due ? 0 : COLLECT_UNCHANGED;
}

static void free_dump(void *state)
{
	port_set_free(&((struct dump_state *)state)->ports);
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
	.consults = &ports_collector,
	.needs_netlink = true,
	.patience_ns = DUMP_PATIENCE_NS,
	.state_size = sizeof(struct dump_state),
	.batch_size = sizeof(struct res_dump_batch),
	.is_wanted = wants_dump,
	.collect = collect_dump,
	.free = free_dump,
};
