#include "derive/alerts/notify.h"

#include <inttypes.h>

const char *addressee_name(struct arena *arena, const struct addressee *to)
{
	if (to->kind == ENTITY_PORT)
		return arena_printf(arena, "%s:%" PRIu64, to->device, to->port);
	return to->device ? arena_text(arena, to->device) : "this host";
}

/* The subject may have left the snapshot, so the event gets an entity that only names it. */
static void add_event(struct snapshot *snapshot, const struct addressee *to, struct event event)
{
	struct arena *arena = &snapshot->arena;
	struct entity entity = { .kind = to->kind };

	if (to->device)
		entity.keys[0] = arena_text(arena, to->device);
	if (to->kind == ENTITY_PORT)
		entity.keys[1] = arena_printf(arena, "%" PRIu64, to->port);
	event.entity = arena_copy(arena, &entity, sizeof(entity));
	arena_add(arena, &snapshot->events, event);
}

static void add_okay(struct snapshot *snapshot, const struct addressee *to, enum rule_id id,
		     const struct metric *metric)
{
	const char *text = arena_printf(&snapshot->arena, "%s: cleared: %s",
					addressee_name(&snapshot->arena, to), rules[id].name);

	add_event(snapshot, to,
		  (struct event){ SEVERITY_OKAY, NULL, metric, text, rules[id].name });
}

static struct event *released_event(const struct snapshot *snapshot, const struct addressee *to,
				    const struct rule *rule)
{
	vec_each(event, &snapshot->events)
		if (event->entity == to->entity && event->metric == rule->notified_as)
			return event;
	return NULL;
}

static bool is_finding(enum health health)
{
	return health == HEALTH_WARNING || health == HEALTH_CRITICAL;
}

/* A port that goes from down to init has not recovered. */
static bool identifier_is_taken(const struct notice notices[RULE_COUNT], enum rule_id id)
{
	for (enum rule_id other = 0; other < RULE_COUNT; other++)
		if (rules[other].notified_as == rules[id].notified_as &&
		    is_finding(notices[other].health))
			return true;
	return false;
}

/* Nor is it a new fault: every InfiniBand link passes through init on its way back. */
static enum health worst_told(const struct told *told, enum rule_id id)
{
	enum health worst = HEALTH_FINE;

	for (enum rule_id other = 0; other < RULE_COUNT; other++)
		if (rules[other].notified_as == rules[id].notified_as)
			worst = MAX(worst, told->of[other]);
	return worst;
}

static void tell_finding(struct snapshot *snapshot, const struct addressee *to, enum rule_id id,
			 const struct notice *notice, enum health told)
{
	struct event *released = released_event(snapshot, to, &rules[id]);
	enum severity severity =
		notice->health == HEALTH_CRITICAL ? SEVERITY_FAILURE : SEVERITY_WARNING;

	if (!released) {
		if (notice->health > told)
			add_event(snapshot, to,
				  (struct event){ severity, NULL, rules[id].notified_as,
						  notice->text, rules[id].name });
		return;
	}
	/* A link that is faster than it was, but still too slow, must not close the alert. */
	if (released->severity == SEVERITY_OKAY)
		*released = (struct event){ SEVERITY_WARNING, released->entity, released->metric,
					    .text = notice->text };
	else
		released->text =
			arena_printf(&snapshot->arena, "%s. %s", released->text, notice->advice);
}

/* A link down that a poll saw has had its notification, so only a worse flap gets another. */
static bool is_old_news(const struct told *told, enum rule_id id, enum health health)
{
	return id == RULE_FLAPPING && health == HEALTH_WARNING && told->covers_flap;
}

void notify_changes(struct snapshot *snapshot, const struct addressee *to, struct told *told,
		    const struct notice notices[RULE_COUNT])
{
	const struct told before = *told;

	for (enum rule_id id = 0; id < RULE_COUNT; id++) {
		enum health health = notices[id].health;

		if (health == HEALTH_UNKNOWN || (!health && !told->of[id]) ||
		    !rules[id].notified_as || is_old_news(told, id, health))
			continue;
		if (health)
			tell_finding(snapshot, to, id, &notices[id], worst_told(&before, id));
		else if (!released_event(snapshot, to, &rules[id]) &&
			 !identifier_is_taken(notices, id))
			add_okay(snapshot, to, id, rules[id].notified_as);
		if (!snapshot->arena.failed)
			told->of[id] = health ? MAX(health, told->of[id]) : HEALTH_FINE;
	}
	told->covers_flap = told->of[RULE_DOWN] || told->of[RULE_INIT] || told->of[RULE_BOND] ||
			    (told->covers_flap && notices[RULE_FLAPPING].health != HEALTH_FINE);
}

void notify_unsaturated(struct snapshot *snapshot, const struct addressee *to, unsigned *told,
			unsigned saturated)
{
	for (enum link_error error = 0; (*told & ~saturated) >> error; error++) {
		struct metric counter = { link_error_names[error], link_error_names[error],
					  .kind = METRIC_COUNTER };

		if ((*told & ~saturated) >> error & 1)
			add_okay(snapshot, to, RULE_SATURATED,
				 arena_copy(&snapshot->arena, &counter, sizeof(counter)));
	}
	*told = saturated;
}
