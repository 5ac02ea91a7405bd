#include "derive/alerts/alerts.h"

/* An alert that returns within twice this many polls of its OKAY must then be calm for as many. */
#define WAVERING_POLLS 30

struct alert {
	uint64_t key, target_key;
	struct alert_target target;
	struct condition worst; /* since it opened; an OKAY while it is closed */
	enum severity sent;
	uint64_t first_poll, last_poll; /* in which it held */
	uint64_t forget_poll;		/* until then, a return counts as wavering */
	struct arena arena;		/* holds the texts */
};

const char *alert_target_name(struct arena *arena, const struct alert_target *target)
{
	if (target->kind == ENTITY_GROUP)
		return arena_printf(arena, "%s %s", grouping_names[target->grouping],
				    target->keys[0]);
	if (target->keys[1])
		return arena_printf(arena, "%s:%s", target->keys[0], target->keys[1]);
	return target->keys[0] ? arena_text(arena, target->keys[0]) : "this host";
}

static uint64_t key_of(const struct alert_target *target)
{
	uint64_t key = hash_mix(target->kind, target->grouping);

	for (size_t i = 0; i < LENGTH(target->keys) && target->keys[i]; i++)
		key = hash_mix(key, hash_text(target->keys[i]));
	return key;
}

static const char *copy_text(struct arena *arena, const char *text)
{
	return text ? arena_text(arena, text) : NULL;
}

static bool replace(struct alert *alert, struct alert_target target, struct condition condition)
{
	struct arena arena = { 0 };

	for (size_t i = 0; i < LENGTH(target.keys); i++)
		target.keys[i] = copy_text(&arena, target.keys[i]);
	/* A text that could not be made for lack of memory must not cost the alert. */
	condition.text = arena_text(&arena, *condition.text ? condition.text : condition.name);
	condition.okay_text = copy_text(&arena, condition.okay_text);
	if (arena.failed) {
		arena_free(&arena);
		return false;
	}
	arena_free(&alert->arena);
	alert->arena = arena;
	alert->target = target;
	alert->worst = condition;
	return true;
}

void alert_raise(struct alerts *alerts, struct arena *arena, const struct alert_target *target,
		 struct condition condition)
{
	uint64_t target_key = key_of(target);
	uint64_t key = hash_mix(
		target_key, hash_text(condition.metric ? condition.metric->name : condition.text));

	if (!condition.metric && alerts->all.count >= LIMIT_FAULTS &&
	    !table_find(&alerts->all, key))
		return;

	struct alert *alert = table_get(&alerts->all, key);

	arena->failed |= !alert;
	if (!alert)
		return;
	if (!alert->worst.severity)
		alert->first_poll = alerts->poll;
	if (alerts->poll < alert->forget_poll)
		condition.calm_polls = WAVERING_POLLS - 1;
	alert->target_key = target_key;
	alert->last_poll = alerts->poll;
	if (condition.severity > alert->sent && condition.severity >= alert->worst.severity)
		arena->failed |= !replace(alert, *target, condition);
}

void alert_keep(struct alerts *alerts, const struct alert_target *target, const char *name)
{
	vec_each(alert, &alerts->all)
		if (alert->sent && strcmp(alert->worst.name, name) == 0 &&
		    alert->target_key == key_of(target))
			alert->last_poll = alerts->poll;
}

static bool has_ended(const struct alerts *alerts, const struct alert *alert)
{
	return alerts->poll > alert->last_poll + alert->worst.calm_polls;
}

static bool is_due(const struct alerts *alerts, const struct alert *alert)
{
	return alert->worst.severity > alert->sent && !has_ended(alerts, alert) &&
	       alerts->poll >= alert->first_poll + alert->worst.delay_polls;
}

static void add_event(struct snapshot *snapshot, const struct alert *alert, enum severity severity)
{
	struct arena *arena = &snapshot->arena;
	const struct condition *worst = &alert->worst;
	const struct alert_target *target = &alert->target;
	struct entity entity = { target->kind, target->grouping,
				 .keys = { copy_text(arena, target->keys[0]),
					   copy_text(arena, target->keys[1]) } };
	const char *text = copy_text(arena, severity ? worst->text : worst->okay_text);

	if (!text && !worst->metric)
		text = arena_printf(arena, "cleared: %s", worst->text);
	else if (!text)
		text = arena_printf(arena, "%s: cleared: %s", alert_target_name(arena, target),
				    worst->name);
	if (worst->metric)
		arena_add(arena, &snapshot->events,
			  (struct event){ severity, arena_copy(arena, &entity, sizeof(entity)),
					  worst->metric, text });
	else
		arena_add(arena, &snapshot->messages,
			  (struct note){ severity ? NOTE_FAULT : NOTE_CLEARED, .text = text });
}

void alerts_send(struct alerts *alerts, struct snapshot *snapshot)
{
	/* A renamed adapter's alert closes under the old name before it opens under the new. */
	vec_each(alert, &alerts->all)
		if (alert->sent && has_ended(alerts, alert))
			add_event(snapshot, alert, SEVERITY_OKAY);
	vec_each(alert, &alerts->all)
		if (is_due(alerts, alert))
			add_event(snapshot, alert, alert->worst.severity);
	if (snapshot->arena.failed)
		return;
	vec_each(alert, &alerts->all) {
		if (is_due(alerts, alert))
			alert->sent = alert->worst.severity;
		if (!has_ended(alerts, alert))
			continue;
		if (alert->worst.may_waver)
			alert->forget_poll = alert->last_poll + 2 * (uint64_t)WAVERING_POLLS + 1;
		alert->worst = (struct condition){ 0 };
		alert->sent = SEVERITY_OKAY;
	}
	alerts->poll++;
	table_drop(&alerts->all, alert,
		   !alert->worst.severity && alerts->poll >= alert->forget_poll,
		   arena_free(&alert->arena));
}

void alerts_free(struct alerts *alerts)
{
	vec_each(alert, &alerts->all)
		arena_free(&alert->arena);
	table_free(&alerts->all);
}
