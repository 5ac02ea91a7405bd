/*
 * What the netdevs of an Ethernet port tell: its speed, its bond, link downs and their reason,
 * pause frames, drops and errors. It runs only after the device has answered, because a hung driver
 * would keep the host's RTNL lock.
 */
#include "collect/netdev/netdev.h"

#include <math.h>

#include "base/hash.h"
#include "collect/device/pci_kind.h"
#include "collect/line.h"
#include "collect/netdev/bond_members.h"
#include "collect/netdev/rate_gauges.h"
#include "collect/netdev/statistics.h"
#include "collect/port/check_ports.h"
#include "collect/port/ports.h"
#include "kernel/ethtool.h"
#include "kernel/link_reports.h"
#include "kernel/netns.h"
#include "kernel/sysfs.h"

/* What a port's next run may take over. */
struct known_port {
	uint64_t number;
	uint64_t fingerprint; /* of its members */
	uint64_t speed_bps;   /* 0 if it must be read again */
	enum speed_origin speed_origin;
	/*
	 * Its netdev has been in a bond with another RDMA device's. If that device is lost, ours
	 * still has only its own wire: a card that really bonds its ports registers anew.
	 */
	bool has_shared_a_bond;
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
	struct entity *port, *device;
	struct bond_members members;
	bool has_retrained; /* or has other members, since the last run */
	bool is_due;	    /* that, or this poll is slow */
};

static uint64_t read_rate_file(const struct netdev_reader *self)
{
	const struct input *in = self->in;
	int dir = env_open_port(in->env, in->device.name, self->link->port);
	struct line rate = line_read(&self->out->batch, dir, "rate");
	uint64_t bps = 0;

	if (!sysfs_parse_rate(rate.text, &bps) && is_unreadable(rate.err ? rate.err : -EBADMSG))
		entity_add_unreadable(self->port, &metrics[PORT_LINK_SPEED_BPS]);
	fd_close(dir);
	return bps;
}

/* Returns 0 if the netdev has no speed. */
static uint64_t read_speed_file(const struct netdev_reader *self)
{
	uint64_t mbps = 0;

	if (self->in->device.is_live)
		ethtool_await_rtnl();
	text_to_u64(netdev_line(self->in, &self->out->batch, self->members.top, "speed").text,
		    &mbps);
	return mbps < INT32_MAX ? mbps * 1000000 : 0;
}

/* The port's own rate is one member's, 40 Gb/s for a mode that mlx5 does not know, 400 at most. */
static void add_speed(const struct netdev_reader *self, const struct known_port *last,
		      struct known_port *known)
{
	/* A netdev changes its speed with its link, but LACP can take a member out without that. */
	if (!self->is_due && last && last->speed_bps && self->in->device.is_live) {
		known->speed_bps = last->speed_bps;
		known->speed_origin = last->speed_origin;
	} else {
		uint64_t netdev_bps = self->members.count ? read_speed_file(self) : 0;

		known->speed_bps = netdev_bps ? netdev_bps : read_rate_file(self);
		known->speed_origin = netdev_bps ? SPEED_FROM_NETDEV : SPEED_FROM_PORT;
	}
	if (known->speed_bps)
		entity_add_reading(self->port, (struct reading){ &metrics[PORT_LINK_SPEED_BPS],
								 (double)known->speed_bps,
								 .origin = known->speed_origin });
}

static bool is_needed(const struct netdev_reader *self, const struct metric *metric)
{
	return statistic_is_needed(self->in->config, self->link, metric);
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
	sum->is_carrier_count |= term.is_carrier_count;
}

static void add_statistic(const struct netdev_reader *self, const char *netdev,
			  const struct statistic *statistic)
{
	const struct metric *metric = statistic->metric;
	/* A total that stands has the time of its batch. */
	struct reading total = { metric, NAN, statistic->value, .origin = hash_text(netdev),
				 .time_ns = statistic->read_ns < self->out->batch.started_ns
						    ? 0
						    : statistic->read_ns };

	if (metric->scope == SCOPE_DEVICE) {
		/* Each netdev of a card repeats the counts of its one PCIe link. */
		if (self->out->statistics.count == 1)
			add_to_sum(self->device, total);
	} else if (metric->kind == METRIC_COUNTER) {
		add_to_sum(self->port, total);
	} else if (metric->id != PORT_RAW_BER || statistic->value) { /* else FEC may be off */
		rate_gauge_raise(self->port, metric->id, statistic->rate);
		if (self->in->config->remembers)
			rate_gauge_add_total(
				self->port, metric->id, netdev, statistic->name,
				(struct reading){ .total = total.total, .time_ns = total.time_ns });
	}
}

/* A priority is lossless on a bond only if it is on each member. */
static void add_pfc_priorities(struct entity *port, unsigned mask)
{
	struct reading *others = entity_reading(port, PORT_PFC_PRIORITIES);

	if (others)
		others->value = (unsigned)others->value & mask;
	else
		entity_add_gauge(port, PORT_PFC_PRIORITIES, mask);
}

/* Returns true if the statistics count the link downs. */
static bool add_statistics(const struct netdev_reader *self, const char *netdev,
			   const struct statistics *statistics)
{
	bool has_link_downs = false, has_pfc = false;
	unsigned pfc_mask = 0;

	if (!statistics_are_counted(statistics))
		return false;
	vec_each(statistic, &statistics->used) {
		if (!is_needed(self, statistic->metric))
			continue;
		/* For the link downs, the carrier's count takes over. */
		if (!statistic->read_ns && statistic->has_answered &&
		    statistic->metric->id != LINK_DOWNS)
			entity_add_unreadable(self->port, statistic->metric);
		if (!statistic->read_ns)
			continue;
		has_link_downs |= statistic->metric->id == LINK_DOWNS;
		has_pfc |= statistic->metric->id == PORT_PFC_PRIORITIES;
		if (statistic->metric->id != PORT_PFC_PRIORITIES)
			add_statistic(self, netdev, statistic);
		else if (statistic->priority >= 0)
			pfc_mask |= 1U << statistic->priority;
		else if (statistic->index == NOT_LISTED)
			pfc_mask = (unsigned)statistic->value;
	}
	if (has_pfc)
		add_pfc_priorities(self->port, pfc_mask);
	return has_link_downs;
}

/* A virtual function has no port statistics, and asking one can block. */
static bool may_ask_ethtool(const struct netdev_reader *self, const char *netdev)
{
	if (!self->in->device.is_live || self->link->role == ROLE_VF)
		return false;

	int dir = env_open_netdev(self->in->env, netdev);
	bool may = pci_kind(&self->out->batch, dir, "device") == PCI_PHYSICAL &&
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
	struct statistics_reader reader = {
		self->in, out, self->link, netdev, self->is_due || !last, self->has_retrained
	};
	int err = batch_check(out, statistics_update(statistics, last, &reader));

	if (!err && self->in->config->check)
		check_statistics(out, netdev, statistics, self->link);
	if (!err)
		arena_add(&out->arena, &self->out->statistics, *statistics);
	/* EAGAIN: the statistics keep changing. ENODEV: the netdev has just left. */
	if (err && err != -EAGAIN && err != -ENODEV)
		batch_note(out, NOTE_FAULT, "cannot read the ethtool statistics of %s: %s", netdev,
			   error_text(err));
	for (size_t id = 0; is_unreadable(err) && err != -ENODEV && id < METRIC_COUNT; id++)
		if (netdev_alias_feeds(&metrics[id]) && is_needed(self, &metrics[id]))
			entity_add_unreadable(self->port, &metrics[id]);
	return err;
}

/* A sum that lacks one member would be wrong, so then there is none. */
static void add_counters(const struct netdev_reader *self)
{
	size_t before = self->port->readings.count;
	bool has_all_downs = true;

	vec_each(member, &self->members) {
		struct statistics statistics = { 0 };

		if (link_wants_statistics(self->in->config) &&
		    may_ask_ethtool(self, member->netdev) &&
		    read_statistics(self, member->netdev, &statistics)) {
			self->port->readings.count = before;
			return;
		}
		if (add_statistics(self, member->netdev, &statistics) ||
		    !is_needed(self, &metrics[LINK_DOWNS]))
			continue;
		has_all_downs &= !member->downs_error;
		if (is_unreadable(member->downs_error))
			entity_add_unreadable(self->port, &metrics[LINK_DOWNS]);
		add_to_sum(self->port,
			   (struct reading){ &metrics[LINK_DOWNS], NAN, member->carrier_downs,
					     .origin = ~hash_text(member->netdev),
					     .is_carrier_count = true });
	}

	struct reading *downs = entity_reading(self->port, LINK_DOWNS);

	if (downs && !has_all_downs)
		*downs = self->port->readings.at[--self->port->readings.count];
}

/* On a bond, that of the first member that is down and says why. */
static void add_down_reason(const struct netdev_reader *self)
{
	bool is_down = self->link->state != LINK_UNKNOWN && !port_state_is_up(self->link->state);
	struct link_report report = { 0 };

	vec_each(member, &self->members)
		if (!report.down_reason && (is_down || member->is_down) &&
		    may_ask_ethtool(self, member->netdev))
			batch_check(&self->out->batch,
				    link_report_ask_reason(&self->in->env->sockets, member->netdev,
							   &report));
	entity_add_text(self->port, "down_reason", report.down_reason);
}

/* Where each wire has a port of its own, as on mlx4, no port speaks for another's wire. */
static bool may_span_bond(const struct input *in, const struct link *link)
{
	const struct ports_batch *ports = (const void *)in->after;

	return link->role == ROLE_UPLINK || (in->device.last_port <= 1 && ports->links.count == 1);
}

static void read_port(const struct input *in, struct batch *out, struct entity *device,
		      const struct link *link)
{
	const struct netdev_batch *previous = (const void *)in->previous;
	const struct known_port *last = previous ? find_keyed(&previous->ports, link->port) : NULL;
	struct netdev_reader self = { in, (struct netdev_batch *)out, link,
				      .port = batch_numbered(out, ENTITY_PORT, "port", link->port),
				      .device = device };
	bool has_shared_a_bond = last && last->has_shared_a_bond;

	if (link_netdev_is_in_sysfs(link, in->env, out))
		bond_members_read(&self.members, in, out, link->netdev,
				  !has_shared_a_bond && may_span_bond(in, link));
	self.has_retrained = !last || last->fingerprint != self.members.fingerprint ||
			     in->previous->signature != out->signature;
	self.is_due = self.has_retrained || in->is_slow_poll || link->has_news;

	struct known_port known = { link->port, self.members.fingerprint,
				    .has_shared_a_bond =
					    has_shared_a_bond || self.members.has_other_device };

	if (link_wants_speed(in->config) && link_has_speed(link))
		add_speed(&self, last, &known);
	if (self.members.is_bond) {
		entity_add_text(self.port, "bond_mode", arena_text(&out->arena, self.members.mode));
		entity_add_gauge(self.port, PORT_BOND_LINKS, (double)self.members.count);
		entity_add_gauge(self.port, PORT_BOND_LINKS_UP, self.members.up);
	}
	add_counters(&self);
	if (in->config->wanted[PORT_STATE])
		add_down_reason(&self);
	arena_add(&out->arena, &self.out->ports, known);
}

/* Once a device is renamed, it looks like another device on a member of its own bond. */
static bool was_misled_by_rename(const struct input *in, const struct netdev_batch *batch)
{
	bool shares_a_bond = false;

	vec_each(port, &batch->ports)
		shares_a_bond |= port->has_shared_a_bond;
	if (!shares_a_bond)
		return false;

	int dir = env_open_device(in->env, in->device.name);

	fd_close(dir);
	return dir == -ENOENT;
}

static int collect_netdev(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	struct entity *device = batch_entity(out, ENTITY_DEVICE);
	bool has_ethernet = false;

	(void)state;
	vec_each(link, &ports->links) {
		has_ethernet |= link_is_ethernet(link);
		if (link_has_wire(link) && !ports->is_failing)
			read_port(in, out, device, link);
	}
	if (!has_ethernet)
		out->period_ns = cadence_ns(in->config, CADENCE_ONCE);
	vec_sort(&((struct netdev_batch *)out)->statistics, compare_keys);
	return was_misled_by_rename(in, (const void *)out) ? COLLECT_UNCHANGED : 0;
}

const struct collector netdev_collector = {
	.name = "its netdevs",
	.per = PER_DEVICE,
	.after = &ports_collector,
	.batch_size = sizeof(struct netdev_batch),
	.is_wanted = link_wants_netdev,
	.collect = collect_netdev,
};
