#include "derive/alerts/memlock.h"

#include <math.h>

#include "derive/owners/members.h"

/* Registrations fail at 100. The gap keeps a group that hovers from being notified repeatedly. */
#define WARN_ABOVE_PERCENT 80
#define CLEAR_BELOW_PERCENT 70
#define MIB (1024.0 * 1024)

/*
 * A process is in a group of each grouping, but is notified only under the first of these that is
 * on. A process in that grouping's _none, as it has no job or pod, is left to the next.
 */
static const enum grouping ranked[] = { BY_JOB,	   BY_POD,  BY_NAMESPACE, BY_USER,
					BY_CGROUP, BY_NAME, BY_PID };

static bool is_group_of(const struct entity *entity, enum grouping grouping)
{
	return entity->kind == ENTITY_GROUP && entity->grouping == grouping && !entity->departed;
}

static bool is_none(const struct entity *group)
{
	return strcmp(group->keys[0], KEY_NONE) == 0;
}

static double percent_of_none(const struct snapshot *snapshot, enum grouping grouping)
{
	vec_each(entity, &snapshot->entities)
		if (is_group_of(*entity, grouping) && is_none(*entity))
			return entity_value(*entity, GROUP_MEMLOCK_PERCENT);
	return 0;
}

/* A process that is left to ranked[@rank] is in each earlier _none, so it has at most this. */
static double most_percent_left_to(const struct snapshot *snapshot, const struct config *config,
				   size_t rank)
{
	double most = INFINITY;

	for (size_t earlier = 0; earlier < rank; earlier++) {
		if (!config_groups_by(config, ranked[earlier]))
			continue;

		double percent = percent_of_none(snapshot, ranked[earlier]);

		most = MIN(most, percent);
	}
	return most;
}

static bool is_last_grouping(const struct config *config, size_t rank)
{
	for (size_t later = rank + 1; later < LENGTH(ranked); later++)
		if (config_groups_by(config, ranked[later]))
			return false;
	return true;
}

static void watch_group(struct arena *arena, const struct entity *group, double most_percent,
			struct alerts *alerts)
{
	struct alert_target target = { ENTITY_GROUP, group->grouping, { group->keys[0] } };
	double percent = entity_value(group, GROUP_MEMLOCK_PERCENT);

	/* A percentage that is unknown neither raises an alert nor clears one. */
	if (percent < CLEAR_BELOW_PERCENT || most_percent < CLEAR_BELOW_PERCENT)
		return;
	alert_keep(alerts, &target, "memlock");
	if (percent > WARN_ABOVE_PERCENT && most_percent > WARN_ABOVE_PERCENT) {
		const char *text = arena_printf(
			arena,
			"%s: a process has pinned %.0f%% of its memlock limit of %.0f MiB. "
			"Raise the limit before its registrations fail",
			alert_target_name(arena, &target), percent,
			entity_value(group, GROUP_MEMLOCK_LIMIT_BYTES) / MIB);

		alert_raise(alerts, arena, &target,
			    (struct condition){ SEVERITY_WARNING, &metrics[GROUP_MEMLOCK_PERCENT],
						"memlock", .text = text });
	}
}

void derive_memlock(struct snapshot *snapshot, const struct config *config, struct alerts *alerts)
{
	if (snapshot->arena.failed || !config->wanted[GROUP_MEMLOCK_PERCENT])
		return;
	for (size_t rank = 0; rank < LENGTH(ranked); rank++) {
		if (!config_groups_by(config, ranked[rank]))
			continue;

		double most_percent = most_percent_left_to(snapshot, config, rank);
		bool is_last = is_last_grouping(config, rank);

		vec_each(entity, &snapshot->entities)
			if (is_group_of(*entity, ranked[rank]) && (is_last || !is_none(*entity)))
				watch_group(&snapshot->arena, *entity, most_percent, alerts);
	}
}
