#include "collect/res/res_qps.h"

#include "collect/port/port_set.h"
#include "collect/port/port_sums.h"
#include "collect/port/ports.h"
#include "collect/res/retry_storm.h"

/* No link moves 2^24 packets in this time unless they are tiny, and then the share is absent. */
#define WINDOW_NS (50 * MS_NS)

struct qps_state {
	struct port_set ports; /* for PacketShares */
	bool knows_retries;
	uint64_t retries;
	struct retry_storm storm;
};

/* One run. */
struct qp_reader {
	const struct input *in;
	const struct res_qps_batch *previous;
	struct res_qps_batch *out;
	struct port_set *ports; /* NULL unless packets are counted */
	struct owner_finder finder;
	uint64_t slept_ns;
};

static void list_qp(struct res_qps_batch *out, struct listed_qp listed)
{
	struct arena *arena = &out->batch.arena;
	struct resource *qp = &listed.resource;

	qp->kernel_name = qp->kernel_name ? arena_text(arena, qp->kernel_name) : NULL;
	qp->subtype = qp->subtype ? arena_text(arena, qp->subtype) : NULL;
	qp->driver.bytes = arena_copy(arena, qp->driver.bytes, qp->driver.size);
	qp->whole = (struct payload){ 0 };
	arena_add(arena, &out->listed, listed);
}

static void on_qp(void *context, const struct resource *qp, owner_id owner, owner_id holder)
{
	struct qp_reader *self = context;
	struct res_qps_batch *out = self->out;
	const struct connection *connection =
		connections_join(&out->connections, &self->finder, qp, owner);

	if (self->ports)
		psn_dump_add(&out->shares.psns, &out->batch.arena, qp, owner);
	if (self->in->config->list_qps && out->listed.count < LIMIT_LISTED_QPS)
		list_qp(out, (struct listed_qp){ *qp, owner, holder, connection });
}

static bool read_packets(const struct qp_reader *self, uint64_t *packets)
{
	struct entities ports = { 0 };

	if (!self->ports)
		return false;
	vec_each(port, &self->ports->ports)
		port_sample(self->ports, port, true,
			    entity_new(&ports, &self->out->batch.arena, ENTITY_PORT));
	return sum_packets(&ports, packets);
}

/* The device's packets are read on both sides of the dump, so that they bound every QP's. */
static void read_list(struct qp_reader *self)
{
	const struct res_pds_batch *pds = (const void *)self->in->after;
	struct res_qps_batch *out = self->out;
	struct psn_dump *dump = &out->shares.psns;
	bool needs_each_qp = self->ports || out->connections.count || self->in->config->list_qps;
	struct res_query query = { RES_QP,
				   &self->previous->qps,
				   &pds->pds,
				   &pds->pd_owners,
				   .visit = needs_each_qp ? on_qp : NULL,
				   .context = self };

	*dump = (struct psn_dump){ 0 };
	out->listed.count = 0;
	dump->is_valid = read_packets(self, &dump->packets_before);

	uint64_t began_ns = now_ns();

	out->qps = res_list_read(&self->finder, &query);
	dump->time_ns = began_ns + (now_ns() - began_ns) / 2;
	dump->is_valid =
		dump->is_valid && !out->qps.error && read_packets(self, &dump->packets_after);
	if (out->qps.error)
		out->listed.count = out->connections.count = dump->marks.count = 0;
}

/* Dumps again a moment later, and compares that dump with @earlier. */
static struct psn_rises read_again(struct qp_reader *self, struct psn_dump earlier)
{
	uint64_t sleep_ns = MIN(WINDOW_NS, self->in->config->deadline_ns / 4);
	uint64_t began_ns = now_ns();

	nanosleep(&(struct timespec){ .tv_nsec = (long)sleep_ns }, NULL);
	self->slept_ns += now_ns() - began_ns;
	read_list(self);
	return psn_compare(&self->out->batch.arena, &earlier, &self->out->shares.psns);
}

static void count_packets(struct qp_reader *self)
{
	const struct packet_shares *earlier = &self->previous->shares;
	struct packet_shares *shares = &self->out->shares;

	port_set_begin(self->ports, self->in, &self->out->batch, FOR_PACKET_SHARES);
	read_list(self);
	shares->number = earlier->number + 1;
	shares->counted = psn_compare(&self->out->batch.arena, &earlier->psns, &shares->psns);
	/*
	 * An RDMA read advances the PSN when it is sent, so its responses get a moment to arrive.
	 */
	if (shares->counted.is_ahead)
		shares->counted = read_again(self, earlier->psns);
	shares->window = shares->counted;
	if (shares->counted.may_have_wrapped &&
	    config_wants(self->in->config, GROUP_PACKET_SHARE_PERCENT, GROUP_IDLE_SECONDS))
		shares->window = read_again(self, shares->psns);
	shares->is_proven = earlier->is_proven || shares->window.shows_motion;
	port_set_end(self->ports);
}

static void dump_qps(struct qp_reader *self)
{
	const struct res_pds_batch *pds = (const void *)self->in->after;
	struct res_qps_batch *out = self->out;
	uint64_t began_ns = now_ns();

	self->finder = owner_finder_begin(self->in, &out->batch);
	if (pds->has_cm_ids)
		out->connections = connections_read(&self->finder);
	if (self->ports)
		count_packets(self);
	else
		read_list(self);
	owner_finder_end(&self->finder);
	res_list_name_processes(&out->qps, &out->batch);
	if (out->listed.count >= LIMIT_LISTED_QPS)
		batch_note(&out->batch, NOTE_FAULT,
			   "%s: the limit of %d listed QPs is reached: the rest are only counted",
			   self->in->device.name, LIMIT_LISTED_QPS);
	out->history = self->previous->history;
	dump_record(&out->history, self->in->config, pds->qps_fingerprint, began_ns,
		    now_ns() - self->slept_ns, out->qps.error);
}

static void watch_retries(struct qps_state *self, const struct batch *ports)
{
	const struct reading *any = NULL;
	uint64_t retries = 0;

	vec_each(port, &ports->entities) {
		const struct reading *counter = retries_counter(*port);

		retries += counter ? counter->total : 0;
		any = counter ? counter : any;
	}
	if (!any)
		return;
	if (self->knows_retries && retries >= self->retries)
		retry_storm_follow(&self->storm, any, retries - self->retries, ports->finished_ns);
	self->knows_retries = true;
	self->retries = retries;
}

static int collect_qps(void *state, const struct input *in, struct batch *out)
{
	static const struct res_qps_batch nothing;
	struct qps_state *self = state;
	const struct batch *ports = in->optional_after;
	struct qp_reader reader = {
		.in = in,
		.previous = in->previous ? (const void *)in->previous : &nothing,
		.out = (struct res_qps_batch *)out,
	};

	if (config_wants_packet_shares(in->config))
		reader.ports = &self->ports;
	if (ports)
		watch_retries(self, ports);

	struct dump_signs signs = {
		.fingerprint = ((const struct res_pds_batch *)in->after)->qps_fingerprint,
		.has_new_storm = self->storm.failed_ns > reader.previous->batch.started_ns,
		.has_moved_packets = ports && reader.ports &&
				     sum_packets(&ports->entities, &reader.out->ports_packets) &&
				     reader.out->ports_packets != reader.previous->ports_packets,
	};
	struct dump_decision decision =
		dump_decide(&reader.previous->history, in->config, signs, now_ns());

	if (in->config->debug)
		batch_note(out, NOTE_DEBUG, "%s: QPs %s: %s", in->device.name,
			   decision.is_due ? "dumped" : "not dumped", decision.reason);
	if (!decision.is_due)
		return COLLECT_UNCHANGED;
	dump_qps(&reader);
	return 0;
}

static void free_qps(void *state)
{
	port_set_free(&((struct qps_state *)state)->ports);
}

static bool wants_qps(const struct config *config)
{
	return config->list_qps || config_wants_packet_shares(config) ||
	       config_wants(config, GROUP_QP, GROUP_QP_RTS, GROUP_QP_ERROR, GROUP_SQ_WQES,
			    GROUP_RQ_WQES);
}

const struct collector res_qps_collector = {
	.name = "its QPs",
	.per = PER_DEVICE,
	.finds = PER_PROCESS,
	.after = &res_pds_collector,
	.optional_after = &ports_collector,
	.needs_netlink = true,
	.patience_ns = DUMP_PATIENCE_NS,
	.state_size = sizeof(struct qps_state),
	.batch_size = sizeof(struct res_qps_batch),
	.is_wanted = wants_qps,
	.collect = collect_qps,
	.free = free_qps,
};
