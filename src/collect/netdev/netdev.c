/*
 * What the netdevs of an Ethernet port tell: its speed, its bond, link downs, pause frames and
 * drops. It runs only after the device has answered, because a hung driver would keep the host's
 * RTNL lock.
 */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "collect/line.h"
#include "collect/netdev/bond_members.h"
#include "collect/netdev/paused_time.h"
#include "collect/netdev/statistics.h"
#include "collect/port/check_ports.h"
#include "collect/port/ports.h"
#include "kernel/netns.h"
#include "kernel/pci.h"
#include "kernel/sysfs.h"

/* What a port's next run may take over. */
struct known_port {
	uint64_t number;
	uint64_t fingerprint; /* of its members */
	uint64_t speed_bps;   /* 0 if it must be read again */
	enum speed_origin speed_origin;
};

struct netdev_batch {
	struct batch batch;
	VEC(struct known_port) ports;	   /* by number */
	VEC(struct statistics) statistics; /* by key */
};

/* One port in one run. */
struct netdev_reader {
	const struct input *in;
	struct netdev_batch *out;
	const struct link *link;
	struct entity *port;
	struct bond_members members;
	const struct known_port
		*unchanged; /* the last run's, unless this poll is slow or the link has changed */
};

static uint64_t read_rate_file(const struct netdev_reader *self)
{
	const struct input *in = self->in;
	int dir = env_open(in->env, CLASS_DIR "/%s/ports/%" PRIu32, in->device.name,
			   self->link->port);
	uint64_t bps = 0;

	sysfs_parse_rate(line_read(&self->out->batch, dir, "rate").text, &bps);
	fd_close(dir);
	return bps;
}

/* The port's own rate is one member's, 40 Gb/s for a mode that mlx5 does not know, 400 at most. */
static void add_speed(const struct netdev_reader *self, struct known_port *known)
{
	const struct known_port *last = self->unchanged;
	uint64_t mbps;

	/* A netdev changes its speed with its link, but LACP can take a member out without that. */
	if (last && last->speed_bps && self->in->device.is_live) {
		*known = *last;
	} else if (self->members.count &&
		   text_to_u64(netdev_line(self->in, &self->out->batch, self->members.top, "speed")
				       .text,
			       &mbps) &&
		   mbps && mbps < INT32_MAX) {
		known->speed_bps = mbps * 1000000;
		known->speed_origin = SPEED_FROM_NETDEV;
	} else {
		known->speed_bps = read_rate_file(self);
	}
	if (known->speed_bps)
		entity_add_reading(self->port, (struct reading){ &metrics[PORT_LINK_SPEED_BPS],
								 (double)known->speed_bps,
								 .origin = known->speed_origin });
}

static bool is_needed(const struct netdev_reader *self, const struct metric *metric)
{
	return metric && self->in->config->wanted[metric->id] &&
	       !self->link->has_source[metric->id];
}

/* A member that joins brings its whole past. The sum's origin then changes, so that is no rise. */
static void add_to_sum(struct entity *port, struct reading term)
{
	struct reading *sum = entity_reading(port, term.metric->id);

	if (!sum) {
		entity_add_reading(port, term);
		return;
	}
	sum->total += term.total;
	sum->origin += term.origin;
}

/* The link downs need no new read while the carrier has not fallen. */
static bool needs_values(const struct netdev_reader *self, const struct statistics *statistics)
{
	bool is_due = !self->unchanged || !statistics->read_ns;

	vec_each(statistic, &statistics->used)
		if (is_needed(self, statistic->metric) &&
		    (is_due ||
		     (statistic->metric->id != LINK_DOWNS && !self->in->config->has_slow_counters)))
			return true;
	return false;
}

/* Returns true if the statistics count the link downs. */
static bool add_statistics(const struct netdev_reader *self, const char *netdev,
			   const struct statistics *statistics)
{
	bool has_link_downs = false;

	if (!statistics->read_ns || !statistics_are_counted(statistics))
		return false;
	vec_each(statistic, &statistics->used) {
		const struct metric *metric = statistic->metric;

		if (!is_needed(self, metric))
			continue;
		has_link_downs |= metric->id == LINK_DOWNS;
		if (metric->kind == METRIC_GAUGE && self->in->config->remembers)
			paused_time_add(self->port, metric->id, netdev, statistic->name,
					(struct reading){ .total = statistic->value,
							  .time_ns = statistics->read_ns });
		if (metric->kind == METRIC_GAUGE) /* Priorities are paused at the same time. */
			entity_raise_gauge(
				self->port, metric->id,
				isnan(statistic->rate) ? NAN : MIN(statistic->rate / 1e4, 100));
		else
			add_to_sum(
				self->port,
				(struct reading){
					metric, NAN, statistic->value,
					.time_ns = statistics->read_ns < self->out->batch.started_ns
							   ? 0
							   : statistics->read_ns,
					.origin = statistics->netdev_hash });
	}
	return has_link_downs;
}

/* A virtual function has no port statistics, and asking one can block. */
static bool may_ask_ethtool(const struct netdev_reader *self, const char *netdev)
{
	const struct config *config = self->in->config;

	if (!self->in->device.is_live || self->link->role == ROLE_VF ||
	    !(config_wants_scope(config, SCOPE_NETDEV) ||
	      config_wants(config, TX_DROPS, RX_DROPS, RX_ERRORS, LINK_DOWNS)))
		return false;

	int dir = env_open_netdev(self->in->env, netdev);
	bool may = batch_check(&self->out->batch, pci_is_virtual(dir, "device")) <= 0 &&
		   batch_check(&self->out->batch, netns_has_netdev(dir, netdev)) > 0;

	fd_close(dir);
	return may;
}

static int read_statistics(const struct netdev_reader *self, const char *netdev,
			   struct statistics *statistics)
{
	const struct netdev_batch *previous = (const void *)self->in->previous;
	const struct statistics *last =
		previous ? find_keyed(&previous->statistics, hash_text(netdev)) : NULL;
	struct batch *out = &self->out->batch;

	*statistics = statistics_copy(last, netdev, out);

	int err = self->unchanged && last ? 0 : statistics_name(statistics, netdev, out);

	if (!err && self->in->config->check)
		check_statistics(out, netdev, statistics, self->link);
	if (!err && needs_values(self, statistics))
		err = statistics_read(statistics, netdev, out);
	if (!err)
		arena_add(&out->arena, &self->out->statistics, *statistics);
	/* EAGAIN: the statistics keep changing. ENODEV: the netdev has just left. */
	if (batch_check(out, err) && err != -EAGAIN && err != -ENODEV)
		batch_note(out, NOTE_FAULT, "cannot read the ethtool statistics of %s: %s", netdev,
			   error_text(err));
	return err;
}

/* A sum that lacks one member would be wrong, so then there is none. */
static void add_counters(const struct netdev_reader *self)
{
	size_t before = self->port->readings.count;
	bool has_all_downs = true;

	vec_each(member, &self->members) {
		struct statistics statistics = { 0 };

		if (may_ask_ethtool(self, member->netdev) &&
		    read_statistics(self, member->netdev, &statistics)) {
			self->port->readings.count = before;
			return;
		}
		if (add_statistics(self, member->netdev, &statistics) ||
		    !is_needed(self, &metrics[LINK_DOWNS]))
			continue;
		has_all_downs &= member->has_downs;
		add_to_sum(self->port,
			   (struct reading){ &metrics[LINK_DOWNS], NAN, member->carrier_downs,
					     .origin = ~hash_text(member->netdev) });
	}

	struct reading *downs = entity_reading(self->port, LINK_DOWNS);

	if (downs && !has_all_downs)
		*downs = self->port->readings.at[--self->port->readings.count];
}

/* A name from netlink is one of our namespace, and this sysfs may be that of another. */
static bool is_in_sysfs(const struct netdev_reader *self)
{
	int dir = env_open_netdev(self->in->env, self->link->netdev);
	bool is_there =
		!self->link->netdev_is_ours ||
		batch_check(&self->out->batch, netns_has_netdev(dir, self->link->netdev)) > 0;

	fd_close(dir);
	return is_there;
}

/* Where each wire has a port of its own, as on mlx4, no port speaks for another's wire. */
static bool may_span_bond(const struct input *in, const struct link *link)
{
	const struct ports_batch *ports = (const void *)in->after;

	return link->role == ROLE_UPLINK || (in->device.last_port <= 1 && ports->links.count == 1);
}

static void read_port(const struct input *in, struct batch *out, const struct link *link)
{
	const struct netdev_batch *previous = (const void *)in->previous;
	const struct known_port *last = previous ? find_keyed(&previous->ports, link->port) : NULL;
	struct netdev_reader self = { in, (struct netdev_batch *)out, link,
				      .port = batch_numbered(out, ENTITY_PORT, "port",
							     link->port) };

	if (is_in_sysfs(&self))
		bond_members_read(&self.members, in, out, link->netdev, may_span_bond(in, link));
	self.unchanged =
		last && last->fingerprint == self.members.fingerprint && !link->is_slow_poll ? last
											     : NULL;

	struct known_port known = { link->port, self.members.fingerprint, .speed_bps = 0 };

	add_counters(&self);
	if (link_wants_speed(in->config) && link_has_speed(link))
		add_speed(&self, &known);
	if (self.members.is_bond) {
		entity_add_text(self.port, "bond_mode", arena_text(&out->arena, self.members.mode));
		entity_add_gauge(self.port, PORT_BOND_LINKS, (double)self.members.count);
		entity_add_gauge(self.port, PORT_BOND_LINKS_UP, self.members.up);
	}
	arena_add(&out->arena, &self.out->ports, known);
}

static int collect_netdev(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	bool has_ethernet = false;

	(void)state;
	vec_each(link, &ports->links) {
		has_ethernet |= link_is_ethernet(link);
		if (link_has_wire(link) && !ports->is_failing)
			read_port(in, out, link);
	}
	if (!has_ethernet)
		out->period_ns = cadence_ns(in->config, CADENCE_ONCE);
	vec_sort(&((struct netdev_batch *)out)->statistics, compare_keys);
	return 0;
}

static bool wants_netdev(const struct config *config)
{
	return link_wants_netdev(config);
}

const struct collector netdev_collector = {
	.name = "its netdevs",
	.per = PER_DEVICE,
	.after = &ports_collector,
	.batch_size = sizeof(struct netdev_batch),
	.is_wanted = wants_netdev,
	.collect = collect_netdev,
};
