#include "derive/owners/held_devices.h"

#include "base/maybe.h"
#include "derive/health/judgement.h"

/* A device is idle if it moves less than this part of what the group's busiest does. */
#define IDLE_PART 0.01
/* Below 1 Mb/s no device is busy: the kernel's own packets would make all others look idle. */
#define LEAST_BUSY_BYTES_PER_SECOND 125000

/* Both directions of all ports; NAN unless every byte counter that was read has a rate. */
static double bytes_per_second(const struct device_view *view)
{
	double sum = NAN;

	vec_each(port, &view->ports) {
		for (size_t i = 0; i < DIRECTIONS; i++) {
			const struct reading *bytes = entity_reading(*port, directions[i].bytes);

			if (bytes && !reading_has_rise(bytes))
				return NAN;
			maybe_add(&sum, bytes ? bytes->value : NAN);
		}
	}
	return sum;
}

/* Calls @visit once for each device and each group that has objects on it. */
static void visit_devices(const struct grouper *self,
			  void (*visit)(struct group *group, const struct device_view *view,
					double rate))
{
	vec_each(group, &self->groups->all)
		group->last_visited = NULL;
	vec_each(device, &self->usage->devices) {
		double rate = device->resources.count ? bytes_per_second(device->view) : NAN;

		vec_each(res, &device->resources) {
			struct group *group = shown_group(self, res->owner);

			if (!group || !owner_gets_traffic(res->owner) ||
			    group->last_visited == device)
				continue;
			group->last_visited = device;
			visit(group, device->view, rate);
		}
	}
}

static void add_device(struct group *group, const struct device_view *view, double rate)
{
	const struct reading *health = entity_reading(view->entity, DEVICE_HEALTH);
	struct reading *worst = entity_reading(&group->total.entity, GROUP_HEALTH);

	if (health && worst)
		worst->value = health_worse((enum health)worst->value, (enum health)health->value);
	else if (health)
		entity_add_gauge(&group->total.entity, GROUP_HEALTH, health->value);
	entity_sum_gauge(&group->total.entity, GROUP_DEVICES, 1);
	if (rate > group->busiest_rate)
		group->busiest_rate = rate;
}

static void add_if_idle(struct group *group, const struct device_view *view, double rate)
{
	(void)view;
	/* A device whose counters are late may be the busiest, or idle. */
	if (!group->total.bytes_lag && !isnan(rate))
		entity_sum_gauge(&group->total.entity, GROUP_IDLE_DEVICES,
				 group->busiest_rate >= LEAST_BUSY_BYTES_PER_SECOND &&
					 rate < IDLE_PART * group->busiest_rate);
}

void add_held_devices(const struct grouper *self)
{
	visit_devices(self, add_device);
	visit_devices(self, add_if_idle);
}
