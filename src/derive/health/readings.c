#include "derive/health/readings.h"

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
	} else if (port->has_netdev_speed ||
		   (port->is_ethernet && speed->value == DEFAULT_RATE_BPS)) {
		return;
	}
	port->speed_bps = (uint64_t)speed->value;
}

static void take_link(struct port_record *port, uint32_t state)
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
	if (!port_is_up(port))
		port->speed_bps = 0;
	else if (speed)
		take_speed(port, speed);
	port->best_bps = MAX(port->best_bps, port->speed_bps);
}

/* Returns the counter's rise, which goes into its history only if it @counts. */
static uint64_t take_counter(struct past *past, struct arena *arena, const struct reading *counter,
			     uint64_t now_ns, bool counts)
{
	struct history *history = table_get(&past->histories, input_of(counter->metric));
	uint64_t rise = 0;

	arena->failed |= !history;
	if (!history)
		return 0;
	if (history->read_ns && counter->origin == history->origin &&
	    counter->total > history->total)
		rise = counter->total - history->total;
	history_add(history, counts ? rise : 0, now_ns);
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

static void take_port(struct port_record *port, const struct config *config, uint64_t now_ns)
{
	const struct reading *state = entity_reading(port->entity, PORT_STATE);
	const struct reading *downs = entity_reading(port->entity, LINK_DOWNS);
	struct arena *arena = port->entity->arena;
	/* A link may flap until it first comes up, and counts errors while it trains or fails. */
	bool had_been_up = port->was_up, stayed_up = port->was_up && !port->was_down;
	bool lacked_member = port_lacks_member(port);

	port->has_state = state;
	if (state)
		take_link(port, (uint32_t)state->value);
	stayed_up &= !port->was_down;
	if (!stayed_up || lacked_member || port_lacks_member(port))
		port->outage_ns = now_ns;
	if (downs && is_judged_counter(config, downs) &&
	    take_counter(&port->past, arena, downs, now_ns, had_been_up))
		stayed_up = false;
	/* On Ethernet, drivers fill InfiniBand's error files with other things. */
	vec_each(reading, &port->entity->readings)
		if (is_judged_counter(config, reading) && reading != downs &&
		    !(reading->metric->link_error && port->is_ethernet))
			take_counter(&port->past, arena, reading, now_ns, stayed_up);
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
	if (layer && port->is_ethernet != (strcmp(layer->text, "Ethernet") == 0)) {
		past_free(&port->past);
		*port = (struct port_record){ port->number, .is_ethernet = !port->is_ethernet };
	}
	port->entity = entity;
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

void record_readings(struct adapter_record *adapter, const struct poll_state *poll)
{
	const struct device_view *view = adapter->device->view;
	const struct gids_batch *gids = latest_batch(view->subject, &gids_collector);
	uint64_t now_ns = poll->ended_ns;

	adapter->has_answered |= !view->is_awaited;
	adapter->is_unresponsive = view->is_sick;
	take_jobs(adapter->jobs, adapter->device);
	vec_each(reading, &view->entity->readings)
		if (is_judged_counter(poll->config, reading))
			take_counter(&adapter->past, view->entity->arena, reading, now_ns, true);
	vec_each(entity, &view->ports)
		find_port(adapter, *entity);

	bool has_all_ports = view->ports.count && !view->is_awaited && !view->is_sick;
	size_t wires = 0;

	table_drop(&adapter->ports, port, has_all_ports && !port->entity, past_free(&port->past));
	vec_each(port, &adapter->ports) {
		if (port->entity)
			take_port(port, poll->config, now_ns);
		else if (view->is_sick)
			port->has_state = false;
		take_gid(port, gids ? find_keyed(&gids->ports, port->number) : NULL);
		wires += port->is_bond ? 2
				       : port->entity && entity_has_role(port->entity, ROLE_UPLINK);
	}
	if (has_all_ports && wires <= 1)
		adapter->spanning_ns = 0;
	else if (wires > 1 && !adapter->spanning_ns)
		adapter->spanning_ns = now_ns;
}
