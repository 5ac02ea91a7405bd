#include "derive/devices.h"

#include <math.h>

#include "collect/port/ports.h"
#include "derive/merge.h"

/* While the next run of its ports waits for a thread, a device is as the last run found it. */
static bool is_sick(const struct result *ports)
{
	const struct ports_batch *last = (const void *)ports->batch;

	/* Whoever holds the lock, this device may be well. */
	if (ports->waits_for_rtnl)
		return false;
	return ports->is_barred || (ports->is_running && ports->is_overdue) || ports->was_late ||
	       (last && last->is_failing);
}

/* One uplink counts the traffic of all that its card has. The card's entities start at @first. */
static double capacity_bps(const struct snapshot *snapshot, size_t first, const struct entity *port)
{
	double sum_bps = 0;

	if (!entity_has_role(port, ROLE_UPLINK) || entity_reading(port, PORT_BOND_LINKS))
		return entity_value(port, PORT_LINK_SPEED_BPS);
	for (size_t i = first; i < snapshot->entities.count; i++) {
		const struct entity *other = snapshot->entities.at[i];
		double bps = entity_value(other, PORT_LINK_SPEED_BPS);

		sum_bps += entity_has_role(other, ROLE_UPLINK) && bps > 0 ? bps : 0;
	}
	return sum_bps > 0 ? sum_bps : NAN;
}

static void add_traffic(struct entity *port, double speed_bps)
{
	for (size_t i = 0; i < DIRECTIONS; i++) {
		const struct direction *way = &directions[i];
		double bps = entity_value(port, way->bytes) * 8;

		entity_add_gauge(port, way->percent, 100 * bps / speed_bps);
		/* The last few samples are not in yet, and no peak can lie below the mean. */
		if (entity_reading(port, way->peak_bps))
			entity_raise_gauge(port, way->peak_bps, bps);
	}
}

static struct device_view derive_device(struct snapshot *snapshot, const struct poll_state *poll,
					const struct subject *subject, struct rates *rates,
					struct handover *handover)
{
	const struct result *ports = result_of(subject, &ports_collector);
	size_t first = snapshot->entities.count;
	struct device_view view = {
		subject, .entity = entity_new(&snapshot->entities, &snapshot->arena, ENTITY_DEVICE)
	};

	view.entity->keys[0] = subject->device.name;
	entity_add_text(view.entity, "device", subject->device.name);
	view.is_sick = is_sick(ports);
	if (ports->is_fresh || view.is_sick)
		entity_add_gauge(view.entity, DEVICE_RESPONDING, !view.is_sick);
	merge_device(snapshot, first, poll, subject, rates);
	for (size_t i = first; poll->config->remembers && i < snapshot->entities.count; i++)
		since_compare(handover, subject, view.entity, snapshot->entities.at[i]);
	for (size_t i = first; i < snapshot->entities.count; i++) {
		struct entity *port = snapshot->entities.at[i];

		if (port->kind != ENTITY_PORT)
			continue;
		arena_add(&snapshot->arena, &view.ports, port);
		add_traffic(port, capacity_bps(snapshot, first, port));
	}
	view.is_awaited = !view.is_sick && !ports->is_fresh;
	view.read_ns = ports->is_fresh && ports->batch ? ports->batch->started_ns : poll->began_ns;
	return view;
}

struct device_views derive_devices(struct snapshot *snapshot, const struct poll_state *poll,
				   struct rates *rates, struct handover *handover)
{
	struct device_views views = { 0 };

	vec_each(subject, &poll->subjects[PER_DEVICE]) {
		const struct ports_batch *ports = fresh_batch(subject, &ports_collector);

		if (!ports || !ports->is_gone)
			arena_add(&snapshot->arena, &views,
				  derive_device(snapshot, poll, subject, rates, handover));
	}
	snapshot->device_count = views.count;
	return views;
}
