#include "derive/alerts/memlock.h"

#include <math.h>

#include "derive/owners/members.h"

/* Registrations fail at 100. The gap keeps a group that hovers from being told again and again. */
#define WARN_ABOVE_PERCENT 80
#define CLEAR_BELOW_PERCENT 70
#define MIB (1024.0 * 1024)

/* @outside_percent is the most that a process has pinned which no better group has told of. */
static void watch_group(struct arena *arena, const struct entity *group, double outside_percent,
			struct alerts *alerts)
{
	struct alert_target target = { ENTITY_GROUP, group->grouping, { group->keys[0] } };
	double percent = entity_value(group, GROUP_MEMLOCK_PERCENT);

	/* A percentage that is unknown neither raises an alert nor clears one. */
	if (percent < CLEAR_BELOW_PERCENT || outside_percent < CLEAR_BELOW_PERCENT)
		return;
	alert_keep(alerts, &target, "memlock");
	if (percent > WARN_ABOVE_PERCENT && outside_percent > WARN_ABOVE_PERCENT)
		alert_raise(
			alerts, arena, &target,
			(struct condition){
				SEVERITY_WARNING, &metrics[GROUP_MEMLOCK_PERCENT], "memlock",
				.text = arena_printf(
					arena,
					"%s: a process has pinned %.0f%% of its memlock limit of "
					"%.0f MiB. Raise the limit before its registrations fail",
					alert_target_name(arena, &target), percent,
					entity_value(group, GROUP_MEMLOCK_LIMIT_BYTES) / MIB) });
}

/*
 * A process is in a group of each grouping, so only the one that says most about it is told. One
 * that has no job or pod is left to the next grouping.
 */
void derive_memlock(struct snapshot *snapshot, const struct config *config, struct alerts *alerts)
{
	static const enum grouping ranked[] = { BY_JOB,	   BY_POD,  BY_NAMESPACE, BY_USER,
						BY_CGROUP, BY_NAME, BY_PID };
	size_t end = LENGTH(ranked);
	double outside_percent = INFINITY;

	if (snapshot->arena.failed || !config->wanted[GROUP_MEMLOCK_PERCENT])
		return;
	while (end && !config_groups_by(config, ranked[end - 1]))
		end--;
	for (size_t i = 0; i < end; i++) {
		double left_percent = config_groups_by(config, ranked[i]) ? 0 : outside_percent;

		vec_each(each, &snapshot->entities) {
			const struct entity *group = *each;

			if (group->kind != ENTITY_GROUP || group->grouping != ranked[i] ||
			    group->departed)
				continue;
			if (i + 1 < end && strcmp(group->keys[0], KEY_NONE) == 0)
				left_percent = MIN(outside_percent,
						   entity_value(group, GROUP_MEMLOCK_PERCENT));
			else
				watch_group(&snapshot->arena, group, outside_percent, alerts);
		}
		outside_percent = left_percent;
	}
}
