#include "derive/alerts/memlock.h"

#include <math.h>

/* Registrations fail at 100. The gap keeps a group that hovers from being told again and again. */
#define WARN_ABOVE_PERCENT 80
#define CLEAR_BELOW_PERCENT 70
#define MIB (1024.0 * 1024)

struct memlock_alert {
	uint64_t key;
	char *group;
	bool stands; /* in this poll */
};

/* A process is in a group of each grouping, so only the one that says most about it is told. */
static enum grouping grouping_to_tell(const struct config *config)
{
	static const enum grouping ranked[] = { BY_JOB, BY_POD, BY_USER, BY_CGROUP, BY_NAME };

	for (size_t i = 0; i < LENGTH(ranked); i++)
		if (config_groups_by(config, ranked[i]))
			return ranked[i];
	return BY_PID;
}

/* The group may have left the snapshot, so the event gets an entity that only names it. */
static void tell(struct snapshot *snapshot, enum grouping grouping, const char *group,
		 enum severity severity, const char *news)
{
	struct arena *arena = &snapshot->arena;
	struct entity entity = { ENTITY_GROUP, grouping, .keys[0] = arena_text(arena, group) };

	arena_add(arena, &snapshot->events,
		  (struct event){
			  severity, arena_copy(arena, &entity, sizeof(entity)),
			  &metrics[GROUP_MEMLOCK_PERCENT],
			  arena_printf(arena, "%s %s: %s", grouping_names[grouping], group, news),
			  .rule = "memlock" });
}

static void watch_group(struct snapshot *snapshot, const struct entity *group,
			struct memlock_alerts *alerts)
{
	double percent = entity_value(group, GROUP_MEMLOCK_PERCENT);
	uint64_t key = hash_text(group->keys[0]);
	struct memlock_alert *alert = table_find(&alerts->open, key);

	/* A reading that is absent is no news. */
	if (alert)
		alert->stands = !group->departed && !(percent < CLEAR_BELOW_PERCENT);
	if (alert || !(percent > WARN_ABOVE_PERCENT))
		return;
	tell(snapshot, group->grouping, group->keys[0], SEVERITY_WARNING,
	     arena_printf(&snapshot->arena,
			  "a process has pinned %.0f%% of its memlock limit of %.0f MiB. Raise the "
			  "limit before its registrations fail",
			  percent, entity_value(group, GROUP_MEMLOCK_LIMIT_BYTES) / MIB));

	/* A snapshot that is lost takes its events with it, so they stay due. */
	char *name = snapshot->arena.failed ? NULL : strdup(group->keys[0]);

	alert = name ? table_get(&alerts->open, key) : NULL;
	snapshot->arena.failed |= !alert;
	if (alert)
		*alert = (struct memlock_alert){ key, name, .stands = true };
	else
		free(name);
}

void derive_memlock(struct snapshot *snapshot, const struct config *config,
		    struct memlock_alerts *alerts)
{
	enum grouping grouping = grouping_to_tell(config);

	if (snapshot->arena.failed || !config->wanted[GROUP_MEMLOCK_PERCENT])
		return;
	vec_each(alert, &alerts->open)
		alert->stands = false;
	vec_each(entity, &snapshot->entities)
		if ((*entity)->kind == ENTITY_GROUP && (*entity)->grouping == grouping)
			watch_group(snapshot, *entity, alerts);
	vec_each(alert, &alerts->open)
		if (!alert->stands)
			tell(snapshot, grouping, alert->group, SEVERITY_OKAY, "cleared: memlock");
	if (!snapshot->arena.failed)
		table_drop(&alerts->open, alert, !alert->stands, free(alert->group));
}

void memlock_alerts_free(struct memlock_alerts *alerts)
{
	vec_each(alert, &alerts->open)
		free(alert->group);
	table_free(&alerts->open);
}
