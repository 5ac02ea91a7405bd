#include "derive/owners/traffic.h"

#include <math.h>

enum credit_kind {
	CREDIT_NOTHING,
	CREDIT_EXCLUSIVE,
	CREDIT_SHARED
};

/* A device's or port's counter among distress_signs[]. */
struct distress {
	const struct reading *reading;
	enum metric_id of_group;
};

/* A byte counter of one of the device's ports, and the group metrics that its rise can go to. */
struct port_counter {
	const struct reading *reading;
	enum metric_id exclusive, shared;
};

/* What a device has counted since it was last read. */
struct traffic {
	const struct device_usage *device;
	VEC(struct port_counter) counters;
	VEC(struct distress) distress;
	bool is_saturated; /* a byte counter is at its ceiling, which would pass for an idle job */
	enum activity activity;
};

static enum activity activity_of_counter(const struct reading *counter)
{
	if (!counter)
		return ACTIVITY_NONE;
	if (!reading_has_rise(counter))
		return ACTIVITY_UNKNOWN;
	return counter->rise ? ACTIVITY_MOVED : ACTIVITY_STILL;
}

/* Each reading of each port is looked up on every poll, and the first letter rules out most. */
static const struct distress_sign *sign_of(const char *name)
{
	for (size_t i = 0; i < DISTRESS_SIGNS; i++)
		if (*name == *distress_signs[i].name && strcmp(name, distress_signs[i].name) == 0)
			return &distress_signs[i];
	return NULL;
}

static void read_distress(struct arena *arena, const struct entity *entity, struct traffic *out)
{
	/* A representor counts for a virtual function, whose owners are not this device's. */
	if (entity_has_role(entity, ROLE_REPRESENTOR))
		return;
	vec_each(reading, &entity->readings) {
		const struct distress_sign *sign = sign_of(reading->metric->name);

		if (sign)
			arena_add(arena, &out->distress,
				  (struct distress){ reading, sign->of_group });
	}
}

static struct traffic read_traffic(struct arena *arena, const struct device_usage *device)
{
	struct traffic traffic = { device, .activity = device->view->is_awaited ? ACTIVITY_PENDING
										: ACTIVITY_NONE };

	read_distress(arena, device->view->entity, &traffic);
	vec_each(port, &device->view->ports) {
		read_distress(arena, *port, &traffic);
		for (size_t i = 0; i < DIRECTIONS; i++) {
			const struct direction *way = &directions[i];
			const struct reading *bytes = entity_reading(*port, way->bytes);
			const struct reading *pkts = entity_reading(*port, way->pkts);
			enum activity activity = activity_of_counter(pkts ? pkts : bytes);

			traffic.activity = MAX(traffic.activity, activity);
			traffic.is_saturated |= bytes && bytes->is_saturated;
			if (bytes)
				arena_add(arena, &traffic.counters,
					  (struct port_counter){ bytes, way->exclusive_bytes,
								 way->shared_bytes });
		}
	}
	traffic.activity = traffic.activity ? traffic.activity : ACTIVITY_UNKNOWN;
	return traffic;
}

static struct delta delta_of(enum metric_id id, const struct reading *counter, bool gets_rise)
{
	return (struct delta){ &metrics[id], gets_rise ? counter->rise : 0,
			       .time_ns = counter->time_ns,
			       .rate = gets_rise ? counter->value : 0 };
}

static void credit_traffic(const struct grouper *self, struct group *group,
			   const struct traffic *traffic, enum credit_kind kind)
{
	vec_each(counter, &traffic->counters) {
		/*
		 * A rise without a rate spans earlier polls, and who was there then is forgotten.
		 */
		bool is_exclusive = kind == CREDIT_EXCLUSIVE && !isnan(counter->reading->value);
		bool is_shared = kind != CREDIT_NOTHING && !is_exclusive;

		grouper_credit(self, group, traffic->device,
			       delta_of(counter->exclusive, counter->reading, is_exclusive));
		grouper_credit(self, group, traffic->device,
			       delta_of(counter->shared, counter->reading, is_shared));
	}
	/* A row for the device would only repeat the device's own counters. */
	vec_each(sign, &traffic->distress) {
		struct delta delta =
			delta_of(sign->of_group, sign->reading, kind != CREDIT_NOTHING);
		struct row_counter *total = row_counter(&group->total, delta.metric);

		delta.is_saturated = sign->reading->is_saturated;
		if (total)
			row_credit(total, &delta);
	}
}

/* A group's counters are reported from its first poll on a device, even while they stay 0. */
static void open_series(const struct grouper *self, struct group *group,
			const struct traffic *traffic)
{
	const struct device_usage *device = traffic->device;

	if (group->last_opened == device)
		return;
	group->last_opened = device;
	credit_traffic(self, group, traffic, CREDIT_NOTHING);
	each_row(row, self, group, device)
		row->bytes_lag |= device->view->is_awaited || traffic->is_saturated;
}

static void see_group(const struct grouper *self, struct device_attribution *attribution,
		      uint64_t group_id, uint64_t shown_id)
{
	struct group_on_device *seen = table_get(&attribution->groups, group_id);

	self->arena->failed |= !seen;
	if (seen)
		*seen = (struct group_on_device){ group_id, shown_id, .gone_ns = 0 };
}

static void see_groups(const struct grouper *self, const struct traffic *traffic,
		       struct device_attribution *attribution)
{
	const struct device_usage *device = traffic->device;
	bool is_in_doubt = !device->is_certain || device->view->is_sick;

	vec_each(seen, &attribution->groups)
		seen->gone_ns = seen->gone_ns ? seen->gone_ns : self->usage->began_ns;
	vec_each(res, &device->resources) {
		const struct owner *owner = res->owner;
		const struct membership *member = membership_of(self, owner);

		if (!owner_gets_traffic(owner))
			continue;
		if (member->shown)
			open_series(self, member->shown, traffic);
		if (!res_can_move_packets(res))
			continue;
		is_in_doubt |= !owner->process || !member->shown;
		if (member->shown)
			see_group(self, attribution, member->group_id, member->shown->id);
	}
	if (is_in_doubt)
		see_group(self, attribution, UNSEEN_GROUP, UNSEEN_GROUP);
}

static enum activity activity_of_group(const struct device_attribution *attribution,
				       const struct group *group, enum activity of_device,
				       bool is_alone)
{
	const struct psn_totals *totals = table_find(&attribution->psn_totals, group->id);
	enum activity by_psns = totals ? totals->activity : ACTIVITY_NONE;

	if (of_device == ACTIVITY_STILL && by_psns != ACTIVITY_MOVED)
		return ACTIVITY_STILL;
	if (by_psns)
		return by_psns;
	return of_device == ACTIVITY_MOVED && !is_alone ? ACTIVITY_UNKNOWN : of_device;
}

/*
 * Has a group that left been credited with all its bytes? Not if the counters were late: they were
 * then read before it left, and it has a part in the next interval too.
 */
static bool is_settled(const struct group_on_device *seen, const struct device_view *view)
{
	return !view->is_awaited && seen->gone_ns && seen->gone_ns <= view->read_ns;
}

void attribute_traffic(const struct grouper *self, const struct device_usage *device,
		       struct device_attribution *attribution)
{
	const struct device_view *view = device->view;
	struct traffic traffic = read_traffic(self->arena, device);

	see_groups(self, &traffic, attribution);

	/* With --since even the first read has rises, and nobody knows whose they are. */
	if (!attribution->has_begun) {
		attribution->has_begun = !view->is_awaited;
		table_drop(&attribution->groups, seen, seen->gone_ns);
		return;
	}

	bool is_alone = attribution->groups.count == 1;

	vec_each(seen, &attribution->groups) {
		struct group *group = table_find(&self->groups->all, seen->shown_id);

		if (!group)
			continue;
		if (group->last_credited != device)
			credit_traffic(self, group, &traffic,
				       is_alone ? CREDIT_EXCLUSIVE : CREDIT_SHARED);
		group->last_credited = device;

		enum activity activity =
			activity_of_group(attribution, group, traffic.activity, is_alone);

		each_row(row, self, group, device) {
			row->bytes_lag |=
				view->is_awaited || (seen->gone_ns && !is_settled(seen, view));
			row->activity = MAX(row->activity, activity);
		}
	}
	table_drop(&attribution->groups, seen, is_settled(seen, view));
}
