#include "derive/health/rules.h"

#include <inttypes.h>
#include <math.h>

/* Each is a count within an hour. */
#define CRITICAL_LINK_DOWNS 3
#define TOLERATED_LINK_ERRORS 10
#define MOST_LINK_ERRORS 120 /* the InfiniBand specification's bit error rate of 1e-12 */
#define TOLERATED_CORRECTABLE_ERRORS 100

#define TEMPERATURE_MARGIN_CELSIUS 5
#define MINUTE_NS (60 * SECOND_NS)

#define FINE ((struct ruling){ .health = HEALTH_FINE })
#define CANNOT_TELL ((struct ruling){ .health = HEALTH_UNKNOWN })
#define say(...) arena_printf(it->arena, __VA_ARGS__)

const char *speed_text(struct arena *arena, uint64_t bps)
{
	char number[NUMBER_SIZE];

	text_put_real(number, (double)bps / 1e9);
	return arena_printf(arena, "%sG", number);
}

static enum health critical_if(bool has_evidence)
{
	return has_evidence ? HEALTH_CRITICAL : HEALTH_WARNING;
}

static const char *time_of_day(const struct evidence *it, uint64_t ns)
{
	unsigned seconds = (unsigned)((ns + it->to_local_ns) / SECOND_NS % 86400);
	uint64_t days = (it->now_ns - ns) / (24 * HOUR_NS);

	return say("%02u:%02u:%02u%s", seconds / 3600, seconds / 60 % 60, seconds % 60,
		   days ? say(", over %" PRIu64 " hours ago", 24 * days) : "");
}

static struct ruling missing(const struct evidence *it)
{
	const struct adapter_record *adapter = it->adapter;

	if (adapter->presence == NEVER_SEEN)
		return (struct ruling){ HEALTH_WARNING, "has no RDMA device",
					"is an InfiniBand PCI function, but has no RDMA device",
					"Load its driver, and see the kernel's log" };
	if (adapter->presence != GONE)
		return FINE;
	return (struct ruling){ HEALTH_CRITICAL, "missing",
				say("%sleft %s %s", *adapter->id ? say("(%s) ", adapter->id) : "",
				    adapter->gone_ns - adapter->seen_ns <= MINUTE_NS ? "at"
										     : "after",
				    time_of_day(it, adapter->seen_ns)),
				"See the kernel's log" };
}

static struct ruling unresponsive(const struct evidence *it)
{
	if (!it->adapter->has_answered)
		return CANNOT_TELL;
	if (!it->adapter->is_unresponsive)
		return FINE;
	return (struct ruling){ HEALTH_CRITICAL, "not responding",
				"is not responding: its commands fail, or outlast the deadline",
				"See the kernel's log, then reset the adapter or reboot" };
}

static bool waits_for_manager(const struct port_record *port)
{
	return port->state == PORT_STATE_INIT || port->state == PORT_STATE_ARMED;
}

/* Why the port should be up; NULL if nothing says so. */
static const char *reason_to_be_up(const struct evidence *it)
{
	if (it->port->was_up)
		return "it was up";
	if (it->port->is_needed)
		return "it is expected to be up";
	return likes_agree(it->likes, it->likes->up) ? "like ports are up" : NULL;
}

static struct ruling down(const struct evidence *it)
{
	const struct port_record *port = it->port;
	const char *reason = reason_to_be_up(it);

	if (!port->has_state)
		return CANNOT_TELL;
	if (port_is_up(port) || waits_for_manager(port) || !reason)
		return FINE;

	const char *state = port->phys_state ? say(" (%s)", phys_state_name(port->phys_state)) : "";

	return (struct ruling){ critical_if(port->was_up || port->is_needed), say("down%s", state),
				say("is down%s, though %s", state, reason),
				port->is_ethernet
					? "Check its netdev, the cable and the switch port"
				: port->phys_state == PHYS_STATE_DISABLED
					? "It is switched off: enable it with ibportstate"
					: "Check the cable and the switch port" };
}

static struct ruling init(const struct evidence *it)
{
	const struct port_record *port = it->port;

	if (!port->has_state)
		return CANNOT_TELL;
	if (!waits_for_manager(port))
		return FINE;
	return (struct ruling){
		critical_if(port->was_up || port->is_needed), "no subnet manager",
		say("has a link, but is %s, not ACTIVE: no subnet manager has set it up",
		    port_state_name(port->state)),
		"Check that one runs and reaches this port (sminfo)"
	};
}

static struct ruling slower(const struct evidence *it, enum health health, const char *than,
			    uint64_t bps)
{
	const char *speed = speed_text(it->arena, it->port->speed_bps);
	const char *better = say("%s %s", than, speed_text(it->arena, bps));
	/* The mode tells lanes that were lost from lanes that trained at a lower speed. */
	const char *mode = *it->port->mode ? say(" (%s)", it->port->mode) : "";

	return (struct ruling){ health, say("%s, %s", speed, better),
				say("runs at %s%s, %s", speed, mode, better),
				it->port->is_bond ? "Check the bond's members"
						  : "Reseat or replace the cable" };
}

static struct ruling slow(const struct evidence *it)
{
	const struct port_record *port = it->port;

	if (!port_is_up(port) || !port->speed_bps)
		return CANNOT_TELL;
	if (port->is_needed)
		return slower(it, HEALTH_CRITICAL, "expected", port->needed_bps);
	if (port->bond_links_up < port->bond_links)
		return FINE;
	/* A member that has its link back adds to the bond's speed only after LACP has agreed. */
	if (port->speed_bps < port->best_bps)
		return slower(it, critical_if(!port->is_bond), "was", port->best_bps);
	if (port->speed_bps < it->likes->speed_bps && likes_agree(it->likes, it->likes->at_speed))
		return slower(it, HEALTH_WARNING, "like ports at", it->likes->speed_bps);
	return FINE;
}

/* Such as "3 link recoveries". */
static const char *counted(const struct evidence *it, struct standing_rise rise, const char *one,
			   const char *several)
{
	return say("%" PRIu64 " %s", rise.count, rise.count == 1 ? one : several);
}

/* A summary names the period only where that is not the rules' hour. */
static const char *with_long_period(const struct evidence *it, const char *what,
				    struct standing_rise rise)
{
	return rise.hours > 1 ? say("%s within %" PRIu64 " hours", what, rise.hours) : what;
}

static const char *with_period(const struct evidence *it, const char *what,
			       struct standing_rise rise)
{
	return rise.hours > 1 ? with_long_period(it, what, rise) : say("%s within an hour", what);
}

/* The ruling on errors of which @tolerated an hour are no fault. */
static struct ruling too_many(const struct evidence *it, enum health health, const char *what,
			      struct standing_rise rise, int tolerated, const char *advice)
{
	const char *expected =
		tolerated ? say("%d%s at most", tolerated, rise.hours > 1 ? " an hour" : "")
			  : "none";

	return (struct ruling){ health, with_long_period(it, what, rise),
				say("had %s, expected %s", with_period(it, what, rise), expected),
				advice };
}

static struct ruling flapping(const struct evidence *it)
{
	struct standing_rise downs = history_standing(&it->port->link_downs, it->now_ns);

	if (!downs.count)
		return FINE;
	/* While the link is down, or a bond's member is, that says it all. */
	if (downs.in_an_hour < CRITICAL_LINK_DOWNS &&
	    (!port_is_up(it->port) || it->port->bond_links_up < it->port->bond_links))
		return CANNOT_TELL;

	const char *times = downs.count == 1 ? "once" : say("%" PRIu64 " times", downs.count);

	return (struct ruling){ critical_if(downs.in_an_hour >= CRITICAL_LINK_DOWNS),
				say("flapped %s", with_long_period(it, times, downs)),
				say("lost its link %s, expected never",
				    with_period(it, times, downs)),
				"Reseat or replace the cable" };
}

static struct ruling link_errors(const struct evidence *it)
{
	static const char advice[] = "Clean, reseat or replace the cable";
	struct standing_rise symbols = history_standing(&it->port->symbol_errors, it->now_ns);
	struct standing_rise damaged = history_standing(&it->port->damaged, it->now_ns);
	struct standing_rise recoveries = history_standing(&it->port->recoveries, it->now_ns);
	bool are_symbols = symbols.in_an_hour >= damaged.in_an_hour;
	struct standing_rise errors = are_symbols ? symbols : damaged;

	if (errors.in_an_hour > TOLERATED_LINK_ERRORS)
		return too_many(it, critical_if(errors.in_an_hour > MOST_LINK_ERRORS),
				say("%" PRIu64 " %s", errors.count,
				    are_symbols ? "symbol errors" : "damaged packets"),
				errors, TOLERATED_LINK_ERRORS, advice);
	if (recoveries.count)
		return too_many(it, HEALTH_WARNING,
				counted(it, recoveries, "link recovery", "link recoveries"),
				recoveries, 0, advice);
	return FINE;
}

static const char *link_text(const struct evidence *it, struct pcie_link link)
{
	char speed[NUMBER_SIZE];

	text_put_real(speed, link.speed_mts / 1000.0);
	return say("%s GT/s x%" PRIu32, speed, link.width);
}

static uint64_t speed_of_one_link(const struct port_record *port)
{
	return port->speed_bps / (port->has_backup_links ? 1 : MAX(port->bond_links_up, 1));
}

static struct ruling pcie_link(const struct evidence *it)
{
	const struct pcie_batch *pcie = latest_batch(it->adapter->view->subject, &pcie_collector);
	const struct pcie_hop *worst = NULL;
	uint64_t port_bps = 0, path_bps = UINT64_MAX;

	if (!pcie)
		return CANNOT_TELL;
	vec_each(hop, &pcie->hops) {
		path_bps = MIN(path_bps, hop->bandwidth_bps);
		if ((hop->now.speed_mts < hop->most.speed_mts ||
		     hop->now.width < hop->most.width) &&
		    (!worst || hop->bandwidth_bps < worst->bandwidth_bps))
			worst = hop;
	}
	if (!worst)
		return FINE;
	/* Cards often have more in their ports together than in their slot, so one port decides. */
	vec_each(port, &it->adapter->ports)
		port_bps = MAX(port_bps, speed_of_one_link(port));

	bool is_too_narrow = path_bps < port_bps;
	const char *now = link_text(it, worst->now);

	return (struct ruling){ critical_if(is_too_narrow), say("PCIe %s", now),
				say("has a PCIe link of %s at %s, expected %s%s", now,
				    worst->address, link_text(it, worst->most),
				    is_too_narrow ? say(", on a path too narrow for %s",
							speed_text(it->arena, port_bps))
						  : ""),
				"Reseat the card and its riser, and check the BIOS's settings" };
}

static struct ruling pcie_errors(const struct evidence *it)
{
	static const char advice[] = "See the kernel's log for AER, and reseat the card";
	struct standing_rise grave = history_standing(&it->adapter->uncorrectable, it->now_ns);
	struct standing_rise corrected = history_standing(&it->adapter->correctable, it->now_ns);

	if (grave.count)
		return too_many(
			it, HEALTH_CRITICAL,
			counted(it, grave, "uncorrectable PCIe error", "uncorrectable PCIe errors"),
			grave, 0, advice);
	if (corrected.in_an_hour > TOLERATED_CORRECTABLE_ERRORS)
		return too_many(it, HEALTH_WARNING,
				say("%" PRIu64 " correctable PCIe errors", corrected.count),
				corrected, TOLERATED_CORRECTABLE_ERRORS, advice);
	return FINE;
}

static struct ruling temperature(const struct evidence *it)
{
	const struct sensors_batch *all =
		latest_batch(it->adapter->view->subject, &sensors_collector);
	const struct sensor *worst = NULL;
	double least_margin = TEMPERATURE_MARGIN_CELSIUS;

	if (!all)
		return CANNOT_TELL;
	vec_each(sensor, &all->sensors) {
		if (sensor->critical_celsius - sensor->celsius <= least_margin) {
			least_margin = sensor->critical_celsius - sensor->celsius;
			worst = sensor;
		}
	}
	if (!worst)
		return FINE;

	const char *what =
		say("%sat %.0f C", worst->is_module ? "transceiver " : "", worst->celsius);

	return (struct ruling){ critical_if(least_margin <= 0), what,
				say("%s %s, and %.0f C is critical",
				    worst->is_module ? "has a" : "is", what,
				    worst->critical_celsius),
				"Check the fans and the airflow" };
}

static struct ruling bond(const struct evidence *it)
{
	const struct port_record *port = it->port;

	if (!port_is_up(port))
		return CANNOT_TELL;
	if (port->bond_links_up >= port->bond_links)
		return FINE;

	const char *links =
		say("%" PRIu32 " of %" PRIu32 " links up", port->bond_links_up, port->bond_links);

	return (struct ruling){ HEALTH_WARNING, links,
				say("is a bond with %s, expected all", links),
				"Find the member in /proc/net/bonding, and check its cable" };
}

static struct ruling pauses(const struct evidence *it)
{
	static const char advice[] = "The host does not keep up: check its PCIe link and its load";
	struct standing_rise storms = history_standing(&it->port->pause_storms, it->now_ns);

	if (storms.count)
		return too_many(it, HEALTH_WARNING,
				counted(it, storms, "pause storm", "pause storms"), storms, 0,
				advice);
	if (it->port->pausing_ns && it->now_ns - it->port->pausing_ns < FINDING_STANDS_NS)
		return (struct ruling){ HEALTH_WARNING, "pauses its switch",
					"paused its switch for over half the time, expected less",
					advice };
	return FINE;
}

static struct ruling gid(const struct evidence *it)
{
	const struct port_record *port = it->port;

	if (!port_is_up(port) || !port->gid)
		return CANNOT_TELL;
	if (!port->gid->is_routable && likes_agree(it->likes, it->likes->routable))
		return (struct ruling){ HEALTH_WARNING, "no routable GID",
					"has no routable RoCE v2 address, though like ports do",
					"Give its netdev an IP address" };
	if (!port->gid->is_routable || port->gid->index == port->first_gid_index)
		return FINE;
	return (struct ruling){ HEALTH_WARNING, say("GID moved to %" PRIu32, port->gid->index),
				say("has its routable GID at index %" PRIu32 ", was %" PRIu32,
				    port->gid->index, port->first_gid_index),
				"Programs with a fixed index will fail: when it is idle, take the "
				"netdev down and up" };
}

static struct ruling uverbs(const struct evidence *it)
{
	if (!it->uverbs)
		return CANNOT_TELL;
	if (!likes_agree(it->likes, it->likes->with_uverbs) ||
	    find_keyed(&it->uverbs->devices, hash_text(it->adapter->name)))
		return FINE;
	return (struct ruling){
		HEALTH_WARNING, "no uverbs entry",
		"has no uverbs entry, though like devices do, so no program can open it",
		"See the kernel's log, and reload its driver"
	};
}

static struct ruling saturated(const struct evidence *it)
{
	const char *names = NULL;

	for (enum link_error error = NO_LINK_ERROR + 1; error < LINK_ERRORS; error++)
		if (it->port->saturated >> error & 1)
			names = names ? say("%s, %s", names, link_error_names[error])
				      : link_error_names[error];
	if (!names)
		return FINE;
	return (struct ruling){
		HEALTH_WARNING, "counter saturated",
		say("has %s at the maximum, expected below it, so new errors go unseen", names),
		"Clear the counters (perfquery -R), and see if they rise again"
	};
}

#define NOTIFIED_AS(text) (&(const struct metric){ (text), (text), .kind = METRIC_GAUGE })
#define RULE(name, subject, judge)                                                                 \
	{                                                                                          \
#name, ENTITY_##subject, NOTIFIED_AS("health_" #name), judge                       \
	}

const struct rule rules[RULE_COUNT] = {
	[RULE_MISSING] = RULE(missing, DEVICE, missing),
	[RULE_UNRESPONSIVE] = { "unresponsive", ENTITY_DEVICE, &metrics[DEVICE_RESPONDING],
				unresponsive },
	[RULE_DOWN] = { "down", ENTITY_PORT, &metrics[PORT_STATE], down },
	[RULE_INIT] = { "init", ENTITY_PORT, &metrics[PORT_STATE], init },
	[RULE_SLOW] = { "slow", ENTITY_PORT, &metrics[PORT_LINK_SPEED_BPS], slow },
	[RULE_FLAPPING] = RULE(flapping, PORT, flapping),
	[RULE_LINK_ERRORS] = RULE(link_errors, PORT, link_errors),
	[RULE_PCIE_LINK] = RULE(pcie_link, DEVICE, pcie_link),
	[RULE_PCIE_ERRORS] = RULE(pcie_errors, DEVICE, pcie_errors),
	[RULE_TEMPERATURE] = RULE(temperature, DEVICE, temperature),
	[RULE_BOND] = RULE(bond, PORT, bond),
	[RULE_PAUSE] = RULE(pause, PORT, pauses),
	[RULE_GID] = RULE(gid, PORT, gid),
	[RULE_UVERBS] = RULE(uverbs, DEVICE, uverbs),
	/* Each counter has a released notification under its own name. */
	[RULE_SATURATED] = { "saturated", ENTITY_PORT, NULL, saturated },
};
