#include "collect/res/res_qps.h"

#include "collect/port/port_sums.h"
#include "collect/port/ports.h"

struct dump_state {
	struct port_set ports; /* for PacketShares */
	bool knows_retries;
	uint64_t retries, retries_rose_ns, storm_rise;
	uint64_t look_due_ns; /* when a rise last came that derive/ may tell of */
};

static bool wants_qps(const struct config *config)
{
	return config->list_qps || config_wants_packet_shares(config) ||
	       config_wants(config, GROUP_QP, GROUP_QP_RTS, GROUP_QP_ERROR, GROUP_SQ_WQES,
			    GROUP_RQ_WQES);
}

static void dump_qps(struct dump_state *self, const struct input *in,
		     const struct res_dump_batch *previous, bool is_extra,
		     struct res_dump_batch *batch)
{
	const struct res_pds_batch *pds = (const void *)in->after;
	struct owner_finder finder = owner_finder_begin(in, &batch->batch);
	uint64_t began_ns = now_ns();

	batch->qps = qp_dump_read(&finder, &self->ports, pds->has_cm_ids, &previous->qps,
				  &previous->details.shares, &batch->details);
	owner_finder_end(&finder);
	res_list_name_processes(&batch->qps, &batch->batch);

	uint64_t ended_ns = now_ns() - batch->details.slept_ns;

	batch->history = previous->history;
	if (is_extra)
		dump_record_qps(&batch->history, in->config, began_ns, ended_ns);
	else
		dump_record(&batch->history, in->config, pds->qps_fingerprint, began_ns, ended_ns,
			    batch->qps.error);
}

/* Half the calm, so that there is a look for whatever derive/ takes for a new storm. */
static void watch_retries(struct dump_state *self, const struct batch *ports)
{
	uint64_t retries, to_fail = sum_retries(&ports->entities, &retries);

	if (!to_fail)
		return;
	if (self->knows_retries && retries > self->retries) {
		if (!self->retries_rose_ns ||
		    ports->finished_ns >= self->retries_rose_ns + STORM_CALM_NS / 2)
			self->storm_rise = 0;
		if (self->storm_rise < to_fail)
			self->look_due_ns = ports->finished_ns;
		self->storm_rise += retries - self->retries;
		self->retries_rose_ns = ports->finished_ns;
	}
	self->knows_retries = true;
	self->retries = retries;
}

static struct port_signals read_signals(struct dump_state *self, const struct input *in,
					const struct res_dump_batch *previous,
					struct res_dump_batch *batch)
{
	if (!in->optional_after)
		return (struct port_signals){ 0 };
	watch_retries(self, in->optional_after);
	return (struct port_signals){
		.retries_rose = self->look_due_ns > previous->batch.started_ns,
		.packets_moved =
			config_wants_packet_shares(in->config) &&
			sum_packets(&in->optional_after->entities, &batch->ports_packets) &&
			batch->ports_packets != previous->ports_packets,
	};
}

static int collect_dump(void *state, const struct input *in, struct batch *out)
{
	static const struct res_dump_batch nothing;
	const struct res_dump_batch *previous =
		in->previous ? (const void *)in->previous : &nothing;
	uint64_t fingerprint = ((const struct res_pds_batch *)in->after)->qps_fingerprint;
	struct port_signals signals =
		read_signals(state, in, previous, (struct res_dump_batch *)out);
	struct dump_decision regular =
		dump_decide(&previous->history, in->config, fingerprint, now_ns());
	struct dump_decision extra = dump_decide_qps(&previous->history, signals, now_ns());
	struct dump_decision decision = extra.is_due && !regular.is_due ? extra : regular;

	if (in->config->debug)
		batch_note(out, NOTE_DEBUG, "%s: QPs %s: %s", in->device.name,
			   decision.is_due ? "dumped" : "not dumped", decision.reason);
	if (decision.is_due)
		dump_qps(state, in, previous, !regular.is_due, (struct res_dump_batch *)out);
	return decision.is_due ? 0 : COLLECT_UNCHANGED;
}

static void free_dump(void *state)
{
	port_set_free(&((struct dump_state *)state)->ports);
}

const struct collector res_dump_collector = {
	.name = "its QPs",
	.per = PER_DEVICE,
	.finds = PER_PROCESS,
	.after = &res_pds_collector,
	.optional_after = &ports_collector,
	.needs_netlink = true,
	.patience_ns = DUMP_PATIENCE_NS,
	.state_size = sizeof(struct dump_state),
	.batch_size = sizeof(struct res_dump_batch),
	.is_wanted = wants_qps,
	.collect = collect_dump,
	.free = free_dump,
};
