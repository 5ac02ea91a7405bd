/* Takes an adapter's readings of one poll into its record. */
#include <math.h>
#include <stdio.h>

#include "derive/health/records.h"

/* A port must pause its switch for this long, so that a burst in a short interval is no finding. */
#define SHORTEST_PAUSING_NS SECOND_NS

/* mlx5 gives this rate for an Ethernet mode that it does not know, and for a link that is failing.
 */
#define DEFAULT_RATE_BPS 40e9

/* What the rules use of a port's readings; NULL for what was not read. */
struct port_readings {
	const struct reading *state, *phys_state, *speed, *bond_links, *bond_links_up;
	const struct reading *link_downs, *damaged, *pause_storms, *tx_paused;
	const struct reading *link_errors[LINK_ERRORS];
};

static struct port_readings pick_readings(const struct entity *port, bool is_ethernet)
{
	struct port_readings found = { 0 };

	vec_each(reading, &port->readings) {
		switch (reading->metric->id) {
		case PORT_STATE:
			found.state = reading;
			break;
		case PORT_PHYS_STATE:
			found.phys_state = reading;
			break;
		case PORT_LINK_SPEED_BPS:
			found.speed = reading;
			break;
		case PORT_BOND_LINKS:
			found.bond_links = reading;
			break;
		case PORT_BOND_LINKS_UP:
			found.bond_links_up = reading;
			break;
		case LINK_DOWNS:
			/* A sum over a bond is hidden when it lacks a member. */
			found.link_downs =
				reading->is_hidden && !reading->is_alias ? NULL : reading;
			break;
		case RX_ERRORS:
			found.damaged = reading;
			break;
		case PAUSE_STORMS:
			found.pause_storms = reading;
			break;
		case TX_PAUSED_PERCENT:
			found.tx_paused = reading;
			break;
		default:
			/* On Ethernet, drivers fill InfiniBand's error files with other things. */
			if (!is_ethernet)
				found.link_errors[reading->metric->link_error] = reading;
		}
	}
	return found;
}

static void take_speed(struct port_record *port, const struct port_readings *read)
{
	if (read->speed->origin == SPEED_FROM_NETDEV) {
		bool has_left_bond = port->is_bond && !read->bond_links;

		if (has_left_bond) {
			port->is_bond = false;
			port->bond_links = port->bond_links_up = 0;
		}
		if (has_left_bond || !port->has_netdev_speed)
			port->best_bps = 0;
		port->has_netdev_speed = true;
	} else if (port->has_netdev_speed ||
		   (port->is_ethernet && read->speed->value == DEFAULT_RATE_BPS)) {
		return;
	}
	port->speed_bps = (uint64_t)read->speed->value;
	text_copy(port->mode, sizeof(port->mode), entity_text(port->entity, "link_mode"));
}

static void take_link(struct port_record *port, const struct port_readings *read)
{
	port->has_state = true;
	port->state = (uint32_t)read->state->value;
	port->phys_state = read->phys_state ? (uint32_t)read->phys_state->value : 0;
	port->was_up |= port_is_up(port);
	port->was_down = !port_is_up(port);
	if (read->bond_links && read->bond_links_up) {
		port->is_bond = true;
		port->has_backup_links =
			strcmp(entity_text(port->entity, "bond_mode"), "active-backup") == 0;
		port->bond_links = (uint32_t)read->bond_links->value;
		port->bond_links_up = (uint32_t)read->bond_links_up->value;
	}
	/* A link that fails between the reads of its state and its rate gives a default rate. */
	if (!port_is_up(port) && port->previous_best_bps)
		port->best_bps = port->previous_best_bps;
	port->previous_best_bps = 0;
	if (!port_is_up(port))
		port->speed_bps = 0;
	else if (read->speed)
		take_speed(port, read);
	if (port->speed_bps > port->best_bps) {
		port->previous_best_bps = port->best_bps;
		port->best_bps = port->speed_bps;
	}
}

static void take(struct error_history *history, const struct reading *reading, uint64_t now_ns,
		 bool counts)
{
	if (reading)
		history_take(history, reading, now_ns, counts);
}

static void take_pauses(struct port_record *port, const struct reading *percent, uint64_t now_ns,
			uint64_t interval_ns)
{
	if (percent->value <= 50)
		port->pausing_since_ns = 0;
	else if (!port->pausing_since_ns)
		port->pausing_since_ns = now_ns;
	if (port->pausing_since_ns &&
	    now_ns - port->pausing_since_ns + interval_ns >= SHORTEST_PAUSING_NS)
		port->pausing_ns = now_ns;
}

static void take_port(struct port_record *port, uint64_t now_ns, uint64_t interval_ns)
{
	struct port_readings read = pick_readings(port->entity, port->is_ethernet);
	/* A link may flap until it first comes up, and counts errors while it trains or fails. */
	bool had_been_up = port->was_up;
	bool stayed_up = port->was_up && !port->was_down;

	if (read.state)
		take_link(port, &read);
	stayed_up &= port_is_up(port) &&
		     !(read.link_downs && history_rises(&port->link_downs, read.link_downs));
	take(&port->link_downs, read.link_downs, now_ns, had_been_up);
	take(&port->symbol_errors, read.link_errors[LINK_SYMBOL_ERROR], now_ns, stayed_up);
	take(&port->damaged, read.damaged ? read.damaged : read.link_errors[LINK_RCV_ERRORS],
	     now_ns, stayed_up);
	take(&port->recoveries, read.link_errors[LINK_RECOVERY], now_ns, stayed_up);
	take(&port->pause_storms, read.pause_storms, now_ns, true);
	if (read.tx_paused)
		take_pauses(port, read.tx_paused, now_ns, interval_ns);
	for (enum link_error error = NO_LINK_ERROR + 1; error < LINK_ERRORS; error++) {
		if (!read.link_errors[error])
			continue;
		port->saturated &= ~(1U << error);
		port->saturated |= (unsigned)read.link_errors[error]->is_saturated << error;
	}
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
	if (layer && port->is_ethernet != (strcmp(layer->text, "Ethernet") == 0))
		*port = (struct port_record){ port->number, .is_ethernet = !port->is_ethernet,
					      .told = port->told,
					      .told_saturated = port->told_saturated };
	port->entity = entity;
	port->is_uplink = entity_has_role(entity, ROLE_UPLINK);
}

static bool lists_job(const char *jobs, const char *job)
{
	size_t length = strlen(job);

	for (const char *at = jobs; (at = strstr(at, job)); at++)
		if ((at == jobs || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static void take_jobs(char jobs[JOBS_SIZE], const struct device_usage *device)
{
	static const char more[] = ", and more";

	jobs[0] = '\0';
	vec_each(res, &device->resources) {
		const char *job = res->owner->process ? res->owner->process->job : "";

		if (!*job || lists_job(jobs, job))
			continue;

		size_t length = strlen(jobs);

		if (length + strlen(", ") + strlen(job) + sizeof(more) > JOBS_SIZE) {
			text_copy(jobs + length, JOBS_SIZE - length, more);
			return;
		}
		snprintf(jobs + length, JOBS_SIZE - length, "%s%s", length ? ", " : "", job);
	}
}

void record_readings(struct adapter_record *adapter, const struct device_usage *device,
		     const struct poll_state *poll)
{
	const struct device_view *view = device->view;
	const struct gids_batch *gids = latest_batch(view->subject, &gids_collector);
	bool has_responded = !isnan(entity_value(view->entity, DEVICE_RESPONDING));
	uint64_t now_ns = poll->ended_ns;

	adapter->has_answered |= has_responded;
	adapter->is_unresponsive = has_responded ? view->is_told_sick : adapter->is_unresponsive;
	take_jobs(adapter->jobs, device);
	take(&adapter->correctable, entity_reading(view->entity, DEVICE_PCIE_CORRECTABLE_ERRORS),
	     now_ns, true);
	take(&adapter->uncorrectable,
	     entity_reading(view->entity, DEVICE_PCIE_UNCORRECTABLE_ERRORS), now_ns, true);
	vec_each(entity, &view->ports)
		find_port(adapter, *entity);

	bool has_all_ports = view->ports.count && !view->is_awaited && !view->is_sick;
	size_t wires = 0;

	vec_each(port, &adapter->ports) {
		port->is_forgotten = has_all_ports && !port->entity;
		if (port->entity)
			take_port(port, now_ns, poll->config->interval_ns);
		take_gid(port, gids ? find_keyed(&gids->ports, port->number) : NULL);
		wires += port->is_bond ? 2 : port->is_uplink;
	}
	if (has_all_ports && wires <= 1)
		adapter->spanning_ns = 0;
	else if (wires > 1 && !adapter->spanning_ns)
		adapter->spanning_ns = now_ns;
}
