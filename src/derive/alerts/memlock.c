#include "derive/alerts/memlock.h"

#include <math.h>

/* Registrations fail at 100. The gap keeps a group that hovers from being told again and again. */
#define WARN_ABOVE_PERCENT 80
#define CLEAR_BELOW_PERCENT 70
#define MIB (1024.0 * 1024)

/* A process is in a group of each grouping, so only the one that says most about it is told. */
static enum grouping grouping_to_tell(const struct config *config)
{
	static const enum grouping ranked[] = { BY_JOB,	 BY_POD,    BY_NAMESPACE,
						BY_USER, BY_CGROUP, BY_NAME };

	for (size_t i = 0; i < LENGTH(ranked); i++)
		if (config_groups_by(config, ranked[i]))
			return ranked[i];
	return BY_PID;
}

static void watch_group(struct arena *arena, const struct entity *group, struct alerts *alerts)
{
	struct alert_target target = { ENTITY_GROUP, group->grouping, { group->keys[0] } };
	double percent = entity_value(group, GROUP_MEMLOCK_PERCENT);

	if (isnan(percent) || percent >= CLEAR_BELOW_PERCENT)
		alert_keep(alerts, &target, "memlock");
	if (percent > WARN_ABOVE_PERCENT)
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

void derive_memlock(struct snapshot *snapshot, const struct config *config, struct alerts *alerts)
{
	enum grouping grouping = grouping_to_tell(config);

	if (snapshot->arena.failed || !config->wanted[GROUP_MEMLOCK_PERCENT])
		return;
	vec_each(group, &snapshot->entities)
		if ((*group)->kind == ENTITY_GROUP && (*group)->grouping == grouping &&
		    !(*group)->departed)
			watch_group(&snapshot->arena, *group, alerts);
}
