#include "derive/health/judgement.h"

#include "derive/health/finding_text.h"
#include "derive/health/findings.h"

static struct rule_result (*const judges[RULE_COUNT])(const struct health_ctx *ctx) = {
#define RULE(name, ...) judge_##name,
#include "tables/rules.def"
#undef RULE
};

/* What could not be read may hide something critical. */
enum health health_worse(enum health a, enum health b)
{
	static const int ranks[] = {
		[HEALTH_WARNING] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_CRITICAL] = 3
	};

	return ranks[a] > ranks[b] ? a : b;
}

enum health judgement_doubt(const struct judgement *judgement, const char *why)
{
	if (!judgement->snapshot->doubt)
		judgement->snapshot->doubt = why;
	return HEALTH_UNKNOWN;
}

static bool applies(const struct health_ctx *ctx)
{
	return ctx->poll->config->judges_health &&
	       (!ctx->adapter || !ctx->adapter->is_virtual || ctx->rule->flags & FOR_VIRTUAL);
}

/* Has ExcludeMetric hidden all that the rule could judge? */
static bool is_excluded(const struct health_ctx *ctx)
{
	const unsigned *input = ctx->rule->inputs;

	while (*input < METRIC_COUNT && !ctx->poll->config->wanted[*input])
		input++;
	return *input == NO_INPUT && input != ctx->rule->inputs;
}

static bool is_ignored(const struct health_ctx *ctx)
{
	const struct patterns *ignored = &ctx->poll->config->ignored_findings;

	if (patterns_match(ignored, ctx->rule->name))
		return true;
	if (!ignored->count || !ctx->adapter)
		return false;

	const char *name = say("%s@%s", ctx->rule->name, ctx->adapter->name);

	return ctx->port ? patterns_match_port(ignored, name, (unsigned)ctx->port->number)
			 : patterns_match(ignored, name);
}

/* The first of the rule's inputs that could not be read, or NULL. */
static const struct metric *unreadable_input(const struct health_ctx *ctx)
{
	if (ctx->entity)
		vec_each(metric, &ctx->entity->unreadable)
			if (rule_has_input(ctx->rule, input_of(*metric)) &&
			    !((*metric)->link_error && ctx->port && ctx->port->is_ethernet))
				return *metric;
	return NULL;
}

static void raise_alert(const struct judgement *judgement, const struct health_ctx *ctx,
			const struct alert_target *target, const struct finding *finding)
{
	const struct rule *rule = ctx->rule;
	struct condition condition = {
		finding->severity == HEALTH_CRITICAL ? SEVERITY_FAILURE : SEVERITY_WARNING,
		rule->notified_as == OWN_GAUGE || !ctx->adapter ? &rule->gauge
								: &metrics[rule->notified_as],
		rule->name, finding->text, .may_waver = rule->flags & MAY_WAVER
	};

	if (rule->notified_as == DEVICE_RESPONDING)
		condition.okay_text = say("%s: responding again", finding->device);
	if (!(rule->flags & BY_COUNTER))
		alert_raise(judgement->alerts, ctx->arena, target, condition);
}

/* Notifies of a finding, and lists it if it @counts for the verdict. */
static void report(const struct judgement *judgement, const struct health_ctx *ctx,
		   const struct alert_target *target, struct finding_record *record, bool counts)
{
	const struct config *config = ctx->poll->config;

	if (counts && record->critical_ns) {
		judgement->snapshot->keeps_drained = true;
		record->is_held |= config->drains;
	}

	struct finding finding = finding_describe(ctx, target, record);

	if ((counts || record->is_change) && !record->is_quiet)
		raise_alert(judgement, ctx, target, &finding);
	if (counts)
		arena_add(ctx->arena, &judgement->snapshot->findings, finding);
	/* A copy of the node's record must not go on holding a drain that the node releases. */
	if (ctx->records->is_inherited && !config->drains)
		record->is_held = false;
}

static enum health ask_rule(const struct judgement *judgement, const struct health_ctx *ctx,
			    struct past *past, const struct alert_target *target)
{
	bool can_ask = ctx->entity || ctx->rule->flags & WHEN_GONE || !ctx->adapter;
	struct rule_result result = can_ask ? judges[ctx->rule - rules](ctx) : CANNOT_TELL;
	const struct metric *unreadable = unreadable_input(ctx);

	if (unreadable && result.health == HEALTH_FINE)
		result = CANNOT_TELL;

	struct finding_record *record = finding_update(past, ctx, result);

	if (result.is_quiet || result.health == HEALTH_UNKNOWN || (record && record->is_quiet))
		alert_keep(judgement->alerts, target, ctx->rule->name);
	if (!record && !unreadable)
		return HEALTH_FINE;

	bool counts = applies(ctx) && !is_excluded(ctx) && !is_ignored(ctx);
	enum health health = HEALTH_FINE;

	if (counts && unreadable && !ctx->adapter->is_unresponsive &&
	    (!ctx->adapter->is_virtual || unreadable->id == PORT_MTU))
		health = judgement_doubt(judgement, say("%s %s cannot be read",
							alert_target_name(ctx->arena, target),
							unreadable->name));
	if (!record)
		return health;
	report(judgement, ctx, target, record, counts);
	return counts ? health_worse(health, record->severity) : health;
}

/* port_xmit_wait reaches its ceiling on healthy hosts. */
static void alert_ceilings(const struct judgement *judgement, const struct health_ctx *ctx,
			   const struct alert_target *target)
{
	const char *name = rules[RULE_saturated].name;

	if (!ctx->entity || ctx->entity->unreadable.count)
		alert_keep(judgement->alerts, target, name);
	for (size_t i = 0; ctx->entity && i < ctx->entity->readings.count; i++) {
		const struct reading *counter = &ctx->entity->readings.at[i];

		if (counter->is_saturated && !counter->is_alias &&
		    strcmp(counter->metric->name, "port_xmit_wait") != 0)
			alert_raise(judgement->alerts, ctx->arena, target,
				    (struct condition){
					    SEVERITY_WARNING, counter->metric, name,
					    .text = say("%s: %s is at its ceiling, and counts no "
							"more until it is cleared",
							alert_target_name(ctx->arena, target),
							counter->metric->name) });
	}
}

enum health judge_subject(const struct judgement *judgement, struct past *past,
			  const struct adapter_record *adapter, const struct port_record *port)
{
	struct health_ctx ctx = judgement->ctx;
	struct alert_target target = { .kind = ENTITY_HOST };
	enum rule_subject subject = port ? OF_PORT : adapter ? OF_DEVICE : OF_HOST;
	enum health worst = HEALTH_FINE;
	char number[NUMBER_SIZE];

	if (adapter && adapter->is_transient)
		return HEALTH_FINE;
	ctx.adapter = adapter;
	ctx.port = port;
	ctx.past = past;
	if (port) {
		text_put_u64(number, port->number);
		target = (struct alert_target){ ENTITY_PORT, .keys = { adapter->name, number } };
		ctx.entity = port->entity;
		alert_ceilings(judgement, &ctx, &target);
	} else if (adapter) {
		target = (struct alert_target){ ENTITY_DEVICE, .keys = { adapter->name } };
		ctx.entity = adapter_entity(adapter);
	}
	for (ctx.rule = rules; ctx.rule < rules + RULE_COUNT; ctx.rule++)
		if (ctx.rule->subjects & subject &&
		    (applies(&ctx) || ctx.rule->notified_as != OWN_GAUGE))
			worst = health_worse(worst, ask_rule(judgement, &ctx, past, &target));
	return worst;
}
