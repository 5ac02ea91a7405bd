#include "collect/res/qp_dump.h"

#include <sys/param.h>

#include "collect/port/port_sums.h"

/* No link moves 2^24 packets in this time unless they are tiny, and then the share is absent. */
#define WINDOW_NS (50 * MS_NS)

struct qp_reader {
	struct owner_finder *finder;
	struct port_set *ports; /* NULL unless packets are counted */
	const struct res_list *earlier;
	struct res_list list;
	struct qp_details *out;
};

static void list_qp(struct arena *arena, struct qp_details *details, struct listed_qp listed)
{
	struct resource *qp = &listed.resource;

	qp->kernel_name = qp->kernel_name ? arena_text(arena, qp->kernel_name) : NULL;
	qp->subtype = qp->subtype ? arena_text(arena, qp->subtype) : NULL;
	qp->driver.bytes = arena_copy(arena, qp->driver.bytes, qp->driver.size);
	qp->whole = (struct payload){ 0 };
	arena_add(arena, &details->listed, listed);
}

static void on_qp(void *context, const struct resource *qp, owner_id owner, owner_id holder)
{
	const struct qp_reader *self = context;
	struct arena *arena = &self->finder->out->arena;
	const struct connection *connection =
		connections_join(&self->out->connections, self->finder, qp, owner);

	if (self->ports)
		psn_look_add(&self->out->shares.look, arena, qp, owner);
	if (self->finder->in->config->list_qps && self->out->listed.count < LIMIT_LISTED_QPS)
		list_qp(arena, self->out, (struct listed_qp){ *qp, owner, holder, connection });
}

static bool read_packets(const struct qp_reader *self, uint64_t *packets)
{
	struct entities ports = { 0 };

	if (!self->ports)
		return false;
	vec_each(port, &self->ports->ports) {
		/* Its state tells whether such a port only repeats the first. */
		if (port->link.needs_state && (!port->scanned || port->counters.kind.is_copy))
			link_read(&port->link, &self->ports->reader, !port->scanned);
		if (port->link.now.role != ROLE_REPRESENTOR)
			port_read_counters(
				self->ports, port,
				entity_new(&ports, &self->finder->out->arena, ENTITY_PORT));
	}
	return sum_packets(&ports, packets);
}

/* The device's packets are read on both sides of the dump, so that they bound every QP's. */
static void read_list(struct qp_reader *self)
{
	const struct res_pds_batch *pds = (const void *)self->finder->in->after;
	struct qp_details *out = self->out;
	struct psn_look *look = &out->shares.look;
	bool has_uses = self->ports || out->connections.count || self->finder->in->config->list_qps;
	struct res_query query = { RES_QP,	    self->earlier,	     &pds->pds,
				   &pds->pd_owners, has_uses ? on_qp : NULL, self };

	*look = (struct psn_look){ 0 };
	out->listed.count = 0;
	look->is_valid = read_packets(self, &look->packets_before);

	uint64_t began_ns = now_ns();

	self->list = res_list_read(self->finder, &query);
	look->time_ns = began_ns + (now_ns() - began_ns) / 2;
	look->is_valid =
		look->is_valid && !self->list.error && read_packets(self, &look->packets_after);
	if (self->list.error)
		out->listed.count = out->connections.count = look->marks.count = 0;
}

static void read_again_soon(struct qp_reader *self)
{
	uint64_t sleep_ns = MIN(WINDOW_NS, self->finder->in->config->deadline_ns / 4);
	uint64_t began_ns = now_ns();

	nanosleep(&(struct timespec){ .tv_nsec = (long)sleep_ns }, NULL);
	self->out->slept_ns += now_ns() - began_ns;
	read_list(self);
}

static void count_packets(struct qp_reader *self, const struct packet_shares *earlier)
{
	struct arena *arena = &self->finder->out->arena;
	struct packet_shares *shares = &self->out->shares;

	shares->number = earlier->number + 1;
	shares->counted = psn_compare(arena, &earlier->look, &shares->look);
	/* A read takes its numbers when it is sent, so its packets get a moment to arrive. */
	if (shares->counted.is_ahead) {
		read_again_soon(self);
		shares->counted = psn_compare(arena, &earlier->look, &shares->look);
	}
	shares->window = shares->counted;
	if (shares->counted.may_have_wrapped &&
	    config_wants(self->finder->in->config, GROUP_PACKET_SHARE_PERCENT,
			 GROUP_IDLE_SECONDS)) {
		struct psn_look first = shares->look;

		read_again_soon(self);
		shares->window = psn_compare(arena, &first, &shares->look);
	}
	shares->is_proven = earlier->is_proven || shares->window.shows_motion;
}

struct res_list qp_dump_read(struct owner_finder *finder, struct port_set *ports, bool has_cm_ids,
			     const struct res_list *earlier,
			     const struct packet_shares *earlier_shares, struct qp_details *out)
{
	const struct input *in = finder->in;
	struct qp_reader self = { finder, config_wants_packet_shares(in->config) ? ports : NULL,
				  earlier, .out = out };

	if (has_cm_ids)
		out->connections = connections_read(finder);
	if (self.ports)
		port_set_begin(ports, in, finder->out, FOR_PACKET_SHARES);
	read_list(&self);
	if (self.ports) {
		count_packets(&self, earlier_shares);
		port_set_end(ports);
	}
	if (out->listed.count >= LIMIT_LISTED_QPS)
		batch_note(finder->out, NOTE_FAULT,
			   "%s: the limit of %d listed QPs is reached: the rest are only counted",
			   in->device.name, LIMIT_LISTED_QPS);
	return self.list;
}
