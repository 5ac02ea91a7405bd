#include "derive/health/readings.h"

#include "collect/host/discovery.h"
#include "collect/host/uverbs.h"
#include "collect/netdev/netdev.h"

/* mlx5 gives this rate for an Ethernet mode that it does not know, and for a failing link. */
#define DEFAULT_RATE_BPS 40e9

static void take_speed(struct port_record *port, const struct reading *speed)
{
	if (speed->origin == SPEED_FROM_NETDEV) {
		bool has_left_bond =
			port->is_bond && !entity_reading(port->entity, PORT_BOND_LINKS);

		if (has_left_bond) {
			port->is_bond = false;
			port->bond_links = port->bond_links_up = 0;
		}
		if (has_left_bond || !port->has_netdev_speed)
			port->best_bps = 0;
		port->has_netdev_speed = true;
	} else if (port->has_netdev_speed ? speed->value != (double)port->best_bps
					  : port->is_ethernet && speed->value == DEFAULT_RATE_BPS) {
		/*
		 * The port's own rate may be rounded or a default. While a pod has the netdev, that
		 * rate is believed only where it confirms the best speed.
		 */
		return;
	}
	port->speed_bps = (uint64_t)speed->value;
}

/* While @netdev_is_late, the last speed stands. */
static void take_link(struct port_record *port, uint32_t state, bool netdev_is_late)
{
	const struct reading *speed = entity_reading(port->entity, PORT_LINK_SPEED_BPS);
	double members_up = entity_value(port->entity, PORT_BOND_LINKS_UP);

	port->state = state;
	port->was_up |= port_is_up(port);
	port->was_down = !port_is_up(port);
	if (!isnan(members_up) && entity_reading(port->entity, PORT_BOND_LINKS)) {
		port->is_bond = true;
		port->has_backup_links =
			strcmp(entity_text(port->entity, "bond_mode"), "active-backup") == 0;
		port->bond_links = (uint32_t)entity_value(port->entity, PORT_BOND_LINKS);
		port->bond_links_up = (uint32_t)members_up;
	}
	if (!port_is_up(port) || !netdev_is_late)
		port->speed_bps = 0;
	if (port_is_up(port) && speed)
		take_speed(port, speed);
	port->best_bps = MAX(port->best_bps, port->speed_bps);
}

static struct history *history_of(struct past *past, struct arena *arena, unsigned input)
{
	struct history *history = table_get(&past->histories, input);

	arena->failed |= !history;
	return history;
}

/* How a counter's rise since its last reading is taken. */
enum taking {
	COUNTS = 1,	    /* it goes into the history */
	CAN_BE_CLEARED = 2, /* so after a fall, all of the total is new */
	MAY_READ_ZERO = 4,  /* a driver gives 0 when its command fails */
};

static uint64_t take_counter(struct past *past, struct arena *arena, const struct reading *counter,
			     uint64_t now_ns, unsigned taking)
{
	struct history *history = history_of(past, arena, input_of(counter->metric));
	uint64_t rise = 0;

	if (!history ||
	    (taking & MAY_READ_ZERO && !counter->total && history->read_ns && history->total))
		return 0;
	if (history->read_ns && counter->origin == history->origin) {
		if (counter->total >= history->total)
			rise = counter->total - history->total;
		else if (taking & CAN_BE_CLEARED)
			rise = counter->total;
	}
	history_add(history, taking & COUNTS ? rise : 0, now_ns);
	history->read_ns = now_ns;
	history->total = counter->total;
	history->origin = counter->origin;
	return rise;
}

static bool is_judged_counter(const struct config *config, const struct reading *reading)
{
	return config->is_rule_input[input_of(reading->metric)] &&
	       reading->metric->kind == METRIC_COUNTER;
}

/* The link downs that we see ourselves are the history of `state`. */
static void take_seen_down(struct port_record *port, uint64_t last_seen_ns, uint64_t now_ns)
{
	struct history *history = history_of(&port->past, port->entity->arena, PORT_STATE);

	if (!history)
		return;
	history->read_ns = last_seen_ns;
	history_add(history, 1, now_ns);
}

static void take_text(char *text, size_t size, const struct entity *entity, const char *label)
{
	if (*entity_text(entity, label))
		text_copy(text, size, entity_text(entity, label));
}

/* The place is kept for when the port no longer answers. */
static void take_place(struct port_record *port)
{
	const struct label *lid = port->is_ethernet ? NULL : entity_label(port->entity, "lid");

	take_text(port->guid, sizeof(port->guid), port->entity, "port_guid");
	if (port->is_ethernet) {
		take_text(port->netdev, sizeof(port->netdev), port->entity, "netdev");
		take_text(port->mac, sizeof(port->mac), port->entity, "mac");
	}
	if (lid && port_is_up(port))
		port->lid = (uint32_t)lid->number;
}

static void take_port(struct port_record *port, const struct visit *visit)
{
	const struct config *config = visit->poll->config;
	const struct reading *state = entity_reading(port->entity, PORT_STATE);
	const struct reading *downs = entity_reading(port->entity, LINK_DOWNS);
	const struct result *netdev = result_of(visit->subject, &netdev_collector);
	struct arena *arena = port->entity->arena;
	uint64_t now_ns = visit->poll->ended_ns;
	/* A link may flap until it first comes up, and counts errors while it trains or fails. */
	bool had_been_up = port->was_up, was_up_last = port->was_up && !port->was_down;
	bool lacked_member = port_lacks_member(port);
	unsigned taking = port->is_ethernet ? MAY_READ_ZERO : CAN_BE_CLEARED;

	port->has_state = state;
	if (state)
		take_link(port, (uint32_t)state->value,
			  port->is_ethernet && netdev && !netdev->is_fresh);
	take_place(port);
	if (port_is_up(port) && entity_value(port->entity, PORT_MTU) > port->best_mtu)
		port->best_mtu = (uint32_t)entity_value(port->entity, PORT_MTU);
	if (downs)
		port->counts_true_downs = !downs->is_carrier_count && !port->is_bond;
	/* An Ethernet port also looks down while its netdev is reconfigured. */
	if (was_up_last && state && port->state < PORT_STATE_INIT &&
	    !(port->is_ethernet && downs && port->counts_true_downs))
		take_seen_down(port, visit->last_seen_ns, now_ns);

	bool stayed_up = was_up_last && !port->was_down;

	if (!stayed_up || lacked_member || port_lacks_member(port))
		port->outage_ns = now_ns;
	if (downs && is_judged_counter(config, downs) &&
	    take_counter(&port->past, arena, downs, now_ns, taking | (had_been_up ? COUNTS : 0)))
		stayed_up = false;
	/* On Ethernet, drivers fill InfiniBand's error files with other things. */
	vec_each(reading, &port->entity->readings)
		if (is_judged_counter(config, reading) && reading != downs &&
		    !(reading->metric->link_error && port->is_ethernet))
			take_counter(&port->past, arena, reading, now_ns,
				     taking | (stayed_up ? COUNTS : 0));
}

/* An IPv4 address that comes after an IPv6 one takes its place, and has not moved. */
static void take_gid(struct port_record *port, const struct port_gid *gid)
{
	port->gid = gid;
	if (!gid || !gid->is_routable ||
	    (port->has_first_gid && (port->first_gid_is_ipv4 || !gid->is_ipv4)))
		return;
	port->has_first_gid = true;
	port->first_gid_is_ipv4 = gid->is_ipv4;
	port->first_gid_index = gid->index;
}

/* Representors and planes repeat another port's faults, so they get no record. */
static void find_port(struct adapter_record *adapter, struct entity *entity)
{
	bool is_plane = entity_has_role(entity, ROLE_PLANE);

	adapter->is_virtual |= is_plane || entity_has_role(entity, ROLE_VF);
	if (is_plane || entity_has_role(entity, ROLE_REPRESENTOR))
		return;

	struct port_record *port = table_get(&adapter->ports, entity_label(entity, "port")->number);
	const struct label *layer = entity_label(entity, "link_layer");

	entity->arena->failed |= !port;
	if (!port)
		return;
	/* A port that is switched to the other protocol is another link. */
	if (layer && strcmp(layer->text, "Unknown") != 0 &&
	    port->is_ethernet != (strcmp(layer->text, "Ethernet") == 0)) {
		past_free(&port->past);
		*port = (struct port_record){ port->number, .is_ethernet = !port->is_ethernet };
	}
	port->entity = entity;
	port->is_management = entity_has_role(entity, ROLE_MANAGEMENT);
}

static void take_jobs(char jobs[JOBS_SIZE], const struct device_usage *device)
{
	static const char more[] = ", and more";
	VEC(const char *) listed = { 0 };
	char *end = jobs;

	*end = '\0';
	vec_each(res, &device->resources) {
		const char *job = res->owner->process ? res->owner->process->job : "";

		vec_each(earlier, &listed)
			job = strcmp(*earlier, job) == 0 ? "" : job;
		if (!*job)
			continue;
		if (end + strlen(", ") + strlen(job) + sizeof(more) > jobs + JOBS_SIZE) {
			stpcpy(end, more);
			return;
		}
		end = stpcpy(stpcpy(end, end == jobs ? "" : ", "), job);
		arena_add(device->view->entity->arena, &listed, job);
	}
}

static void take_ports(struct adapter_record *adapter, const struct visit *visit)
{
	const struct device_view *view = adapter->device->view;
	const struct gids_batch *gids = latest_batch(view->subject, &gids_collector);
	const struct result *netdev = result_of(view->subject, &netdev_collector);
	bool has_all_ports = view->ports.count && !view->is_awaited && !view->is_sick;
	/* A bond shows only once a port's state and its netdev have both been read. */
	bool knows_links =
		has_all_ports && !visit->poll->ran_out && !(netdev && netdev->is_pending);
	size_t links = 0;

	vec_each(entity, &view->ports)
		find_port(adapter, *entity);
	table_drop(&adapter->ports, port, has_all_ports && !port->entity, past_free(&port->past));
	vec_each(port, &adapter->ports) {
		if (port->entity)
			take_port(port, visit);
		if (view->is_sick || (!port->entity && !view->is_awaited))
			port->has_state = false;
		knows_links &= port->has_state;
		take_gid(port, gids ? find_keyed(&gids->ports, port->number) : NULL);
		links += port->is_bond ? 2
				       : port->entity && entity_has_role(port->entity, ROLE_UPLINK);
	}
	if (knows_links && links <= 1)
		adapter->spanning_ns = 0;
	else if (links > 1 && !adapter->spanning_ns)
		adapter->spanning_ns = visit->poll->ended_ns;
}

/* The entries say nothing while they are those of an earlier list of devices. */
static void take_uverbs(struct adapter_record *adapter, const struct poll_state *poll)
{
	const struct subject *host = poll->subjects[PER_HOST].at;
	const struct batch *list = latest_batch(host, &discovery_collector);
	const struct uverbs_batch *uverbs = latest_batch(host, &uverbs_collector);

	adapter->has_uverbs = UNSAID;
	if (list && uverbs && uverbs->is_known && uverbs->batch.signature == list->signature)
		adapter->has_uverbs =
			find_keyed(&uverbs->devices, hash_text(adapter->name)) ? YES : NO;
	adapter->had_uverbs |= adapter->has_uverbs == YES;
}

void record_device_counters(struct adapter_record *adapter, const struct entity *device,
			    struct arena *arena, const struct poll_state *poll)
{
	vec_each(reading, &device->readings) {
		uint64_t rise = is_judged_counter(poll->config, reading)
					? take_counter(&adapter->past, arena, reading,
						       poll->ended_ns, COUNTS)
					: 0;

		adapter->fatal_errors += reading->metric->id == DEVICE_FATAL_ERRORS ? rise : 0;
	}
}

/* A fatal error usually ends in a new registration, and the two are one reset. */
static void add_resets(struct adapter_record *adapter, struct entity *device,
		       const struct visit *visit)
{
	uint64_t now_ns = visit->poll->ended_ns;
	struct reading resets = { &metrics[DEVICE_RESETS], NAN,
				  MAX(adapter->registrations, adapter->fatal_errors),
				  .time_ns = visit->poll->began_ns };

	resets.rise = take_counter(&adapter->past, device->arena, &resets, now_ns, COUNTS);
	/* A first look has counted nothing, which is not the same as none. */
	if (!visit->last_seen_ns || visit->last_seen_ns >= now_ns)
		return;
	resets.value = (double)resets.rise / ns_to_seconds(now_ns - visit->last_seen_ns);
	entity_add_reading(device, resets);
}

void record_readings(struct adapter_record *adapter, const struct visit *visit)
{
	const struct device_view *view = adapter->device->view;
	bool was_spanning = adapter->spanning_ns;

	adapter->has_answered |= !view->is_awaited;
	adapter->is_unresponsive = view->is_sick;
	take_jobs(adapter->jobs, adapter->device);
	take_ports(adapter, visit);
	take_uverbs(adapter, visit->poll);
	record_device_counters(adapter, view->entity, view->entity->arena, visit->poll);
	/* A card registers anew when its ports join or leave a bond. */
	adapter->registrations +=
		visit->is_registered_anew && was_spanning == (adapter->spanning_ns != 0);
	if (!adapter->is_virtual && adapter->is_identified)
		add_resets(adapter, view->entity, visit);
}
