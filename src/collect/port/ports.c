#include "collect/port/ports.h"

#include <math.h>

#include "base/hash.h"
#include "collect/line.h"
#include "collect/port/check_ports.h"
#include "collect/port/port_faults.h"
#include "kernel/netns.h"
#include "tables/states.h"

struct ports_state {
	struct port_set set;
	struct counters own; /* the device's, apart from any port */
	bool may_read_own;
};

/*
 * Reading a device's own counters in the sysfs of another network namespace crashed kernels until
 * 2025. That sysfs has no counter files for ports, so any such file proves the read safe.
 */
static bool may_read_own(struct port_set *set)
{
	struct dev_reader *reader = &set->reader;

	vec_each(port, &set->ports)
		vec_each(counter, &port->counters.all)
			if (counter->has_file)
				return true;
	if (!reader->device.is_live || !dev_has(reader, WHOLE_DEVICE, ".", "hw_counters"))
		return !reader->device.is_live;

	int sys = batch_check(reader->out, env_open(reader->env, "sys"));
	bool is_first =
		batch_check(reader->out, netns_sysfs_is_first(&reader->out->arena, sys)) > 0;

	fd_close(sys);
	return is_first;
}

static void describe_link(struct entity *port, const struct link *link)
{
	if (link->state != LINK_UNKNOWN) {
		entity_add_text(port, "state", port_state_name(link->state));
		entity_add_gauge(port, PORT_STATE, link->state);
	}
	if (is_unreadable(link->state_error))
		entity_add_unreadable(port, &metrics[PORT_STATE]);
	if (is_unreadable(link->rate_error))
		entity_add_unreadable(port, &metrics[PORT_LINK_SPEED_BPS]);
	entity_add_text(port, "role", port_role_name(link->role));
	entity_add_text(port, "link_layer", arena_text(port->arena, link->layer));
	entity_add_text(port, "netdev", arena_text(port->arena, link->netdev));
	if (link->lid != LINK_UNKNOWN)
		entity_add_number(port, "lid", link->lid);
	if (link->sm_lid != LINK_UNKNOWN && port_state_is_up(link->state))
		entity_add_number(port, "sm_lid", link->sm_lid);
	if (link->phys_state != LINK_UNKNOWN) {
		entity_add_text(port, "phys_state", phys_state_name(link->phys_state));
		entity_add_gauge(port, PORT_PHYS_STATE, link->phys_state);
	}
	if (link->speed_bps) {
		entity_add_text(port, "link_mode", arena_text(port->arena, link->mode));
		entity_add_gauge(port, PORT_LINK_SPEED_BPS, (double)link->speed_bps);
	}
}

/* An InfiniBand link cannot change its speed without going down or through recovery. */
static bool count_retrains(const struct port *port, uint64_t *retrains)
{
	const struct counter *downs = port->counters.downs, *recoveries = port->counters.recoveries;

	if (!port->counters.planned || port->counters.kind.is_ethernet || !downs || !recoveries ||
	    !downs->present || !recoveries->present || counter_is_saturated(downs) ||
	    counter_is_saturated(recoveries))
		return false;
	*retrains = downs->value + recoveries->value;
	return true;
}

/* A port that receives packets, and has lost no link, is still active. */
static bool is_still_active(struct port_set *set, struct port *port, uint64_t last_retrains)
{
	uint64_t retrains;

	if (!counters_have_moved(&port->counters, RX_PKTS))
		return false;
	if (link_has_wire(&port->link.now))
		return link_has_kept_carrier(&port->link, &set->reader);
	return count_retrains(port, &retrains) && retrains == last_retrains;
}

/* Reads the link and the counters. Returns false if these have no plan. */
static bool read_sources(struct port_set *set, struct port *port, bool is_slow_poll)
{
	struct link *link = &port->link.now;
	uint32_t last_state = link->state;
	uint64_t last_retrains = 0, retrains = 0;
	bool may_skip_state = !is_slow_poll && port->scanned && last_state == PORT_STATE_ACTIVE &&
			      counters_have_moved(&port->counters, RX_PKTS);

	count_retrains(port, &last_retrains);
	if (!may_skip_state)
		link_read(&port->link, &set->reader, !port->scanned, is_slow_poll);

	bool has_plan = port_read_counters(set, port, is_slow_poll || link->state != last_state);

	if (may_skip_state &&
	    (!is_still_active(set, port, last_retrains) || port->counters.has_news))
		link_read(&port->link, &set->reader, false, false);
	link->has_news = port->counters.has_news || link->state != last_state ||
			 (count_retrains(port, &retrains) && retrains != last_retrains);
	/* What a link counts while it fails or trains must not be dated to when it is up again. */
	if (link->has_news)
		port_read_standing(set, port, true);
	/* A clear can hide a retrain, but not the retrain's retries or its pause in traffic. */
	port->link.is_rate_in_doubt |= port->counters.has_errors;
	link_read_rate(&port->link, &set->reader,
		       link->has_news || !count_retrains(port, &retrains), is_slow_poll);
	return has_plan;
}

/* An older efa lists the adapter's unanswered commands among its port's counters. */
static void move_firmware_errors(struct entity *port, struct entity *device)
{
	struct reading *errors = entity_reading(port, DEVICE_FIRMWARE_ERRORS);

	if (!errors || entity_reading(device, DEVICE_FIRMWARE_ERRORS))
		return;
	entity_add_reading(device, *errors);
	errors->is_hidden = true;
}

static void read_port(struct port_set *set, struct port *port, bool is_slow_poll,
		      struct ports_batch *batch)
{
	struct entity *entity = batch_numbered(&batch->batch, ENTITY_PORT, "port", port->number);
	struct link *link = &port->link.now;
	size_t saturated = 0;

	/* A saved tree's files cost no command. */
	if (read_sources(set, port, is_slow_poll || !set->reader.device.is_live))
		counters_report(&port->counters, entity);

	bool has_counters = entity->readings.count;

	vec_each(reading, &entity->readings)
		saturated += reading->is_saturated && !reading->is_alias;
	if (port->counters.has_source[DEVICE_FIRMWARE_ERRORS] && !batch->batch.arena.failed)
		move_firmware_errors(entity, batch->batch.entities.at[0]);
	/* Counters that could not be listed may hide flaps and errors. */
	if (!port->scanned && !link_is_ethernet(link))
		entity_add_unreadable(entity, &metrics[LINK_DOWNS]);
	describe_link(entity, link);
	entity_add_gauge(entity, PORT_COUNTERS_AT_CEILING, has_counters ? (double)saturated : NAN);
	memcpy(link->has_source, port->counters.has_source, sizeof(port->counters.has_source));
	arena_add(&batch->batch.arena, &batch->links, *link);
	batch->batch.signature =
		hash_mix(hash_mix(batch->batch.signature + link->port, link->state),
			 hash_text(link->netdev) + hash_text(link->layer) + link->lid);
}

static int collect_ports(void *state, const struct input *in, struct batch *out)
{
	struct ports_state *self = state;
	struct ports_batch *batch = (struct ports_batch *)out;
	struct dev_reader *reader = &self->set.reader;
	struct entity *device = batch_entity(out, ENTITY_DEVICE);

	port_set_begin(&self->set, in, out, FOR_REPORT);
	entity_add_text(device, "parent",
			arena_text(&out->arena, in->device.parent[0] ? in->device.parent
								     : self->set.function.parent));
	if (self->set.listing_error)
		entity_add_unreadable(device, &metrics[PORT_STATE]);
	vec_each(port, &self->set.ports)
		read_port(&self->set, port, in->is_slow_poll, batch);
	if (self->set.is_scanning && !self->may_read_own)
		self->may_read_own = may_read_own(&self->set);
	self->own.env = reader->env;
	if (self->may_read_own)
		device_read_counters(&self->set, &self->own, device);
	entity_add_gauge(device, DEVICE_POLL_SECONDS, ns_to_seconds(now_ns() - out->started_ns));

	batch->is_gone = reader->is_gone;
	if (!batch->is_gone && !out->arena.failed) {
		batch->is_failing = port_faults_are_total(&self->set, &self->own);
		out->signature += batch->is_failing;
		if (in->config->check)
			check_ports(&self->set, &self->own);
		port_faults_note(&self->set, &self->own);
	}
	port_set_end(&self->set);
	return 0;
}

static void free_ports(void *state)
{
	struct ports_state *self = state;

	port_set_free(&self->set);
	counters_free(&self->own);
}

const struct collector ports_collector = {
	.name = "its ports",
	.per = PER_DEVICE,
	.state_size = sizeof(struct ports_state),
	.batch_size = sizeof(struct ports_batch),
	.collect = collect_ports,
	.free = free_ports,
};
