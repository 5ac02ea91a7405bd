#include "derive/alerts/link_events.h"

#include <math.h>

#include "tables/states.h"

/* A device that falls sick again soon after it recovered must then be calm for this many polls. */
#define CALM_POLLS 30

static void add_event(struct snapshot *snapshot, enum severity severity,
		      const struct entity *entity, const struct metric *metric, const char *text)
{
	text = arena_printf(&snapshot->arena, "%s: %s", entity_name(&snapshot->arena, entity),
			    text);
	arena_add(&snapshot->arena, &snapshot->events,
		  (struct event){ severity, entity, metric, .text = text });
}

#define tell(snapshot, severity, entity, metric, ...)                                              \
	add_event(snapshot, severity, entity, metric, arena_printf(&(snapshot)->arena, __VA_ARGS__))

static void tell_state(struct snapshot *snapshot, const struct entity *port, struct prev_link *prev)
{
	double state = entity_value(port, PORT_STATE);

	if (isnan(state))
		return;

	bool is_up = port_state_is_up((unsigned)state);

	if (prev->state == (is_up ? LINK_DOWN : LINK_UP))
		tell(snapshot, is_up ? SEVERITY_OKAY : SEVERITY_FAILURE, port, &metrics[PORT_STATE],
		     "the link is %s (%s)", is_up ? "up again" : "down",
		     port_state_name((unsigned)state));
	prev->state = is_up ? LINK_UP : LINK_DOWN;
}

static void tell_speed(struct snapshot *snapshot, const struct entity *port, struct prev_link *prev)
{
	const struct reading *speed = entity_reading(port, PORT_LINK_SPEED_BPS);
	char now[NUMBER_SIZE], before[NUMBER_SIZE];

	if (!speed || (prev->has_netdev_speed && speed->origin != SPEED_FROM_NETDEV))
		return;
	if (!prev->has_netdev_speed && speed->origin == SPEED_FROM_NETDEV) {
		prev->has_netdev_speed = true;
		prev->speed_bps = 0;
	}

	double speed_bps = speed->value;

	if (speed_bps == prev->speed_bps)
		return;
	text_put_real(now, speed_bps / 1e9);
	text_put_real(before, prev->speed_bps / 1e9);
	if (prev->speed_bps > 0)
		tell(snapshot, speed_bps < prev->speed_bps ? SEVERITY_WARNING : SEVERITY_OKAY, port,
		     &metrics[PORT_LINK_SPEED_BPS], "the speed changed from %s to %s Gb/s", before,
		     now);
	prev->speed_bps = speed_bps;
}

void link_events(struct snapshot *snapshot, const struct entity *port, struct prev_link *prev)
{
	/* A representor goes down with its pod or guest, and a plane with its parent's port. */
	if (entity_has_role(port, ROLE_REPRESENTOR) || entity_has_role(port, ROLE_PLANE))
		return;
	vec_each(reading, &port->readings)
		/* port_xmit_wait gets there on healthy hosts. */
		if (reading->is_newly_saturated && !reading->is_alias &&
		    strcmp(reading->metric->name, "port_xmit_wait") != 0)
			tell(snapshot, SEVERITY_WARNING, port, reading->metric,
			     "%s is at its ceiling, and counts no more until it is cleared",
			     reading->metric->name);
	tell_state(snapshot, port, prev);
	tell_speed(snapshot, port, prev);
}

void responding_events(struct snapshot *snapshot, struct entity *device, enum answer answer,
		       struct prev_responding *prev)
{
	const struct metric *metric = &metrics[DEVICE_RESPONDING];

	if (answer == ANSWER_PENDING && !prev->is_sick)
		return;
	if (answer != ANSWER_PENDING && answer != ANSWER_BARELY)
		prev->is_sick = answer != ANSWER_IN_TIME;
	entity_add_gauge(device, DEVICE_RESPONDING, !prev->is_sick);
	if (prev->is_sick && !prev->told_sick) {
		prev->told_sick = true;
		prev->is_flapping = prev->has_recovered && prev->calm_polls < 2 * CALM_POLLS;
		add_event(snapshot, SEVERITY_FAILURE, device, metric,
			  answer == ANSWER_FAILED
				  ? "not responding: its commands fail"
				  : "not responding: its counters did not come by the deadline");
	}
	prev->calm_polls =
		prev->is_sick ? 0 : prev->calm_polls + (prev->calm_polls < 2 * CALM_POLLS);
	if (prev->told_sick && prev->calm_polls >= (prev->is_flapping ? CALM_POLLS : 1)) {
		prev->told_sick = false;
		prev->has_recovered = true;
		add_event(snapshot, SEVERITY_OKAY, device, metric, "responding again");
	}
}
