#include "derive/health/findings.h"

static bool has_ended(const struct finding_record *finding, const struct health_ctx *ctx,
		      const struct rule_result *result)
{
	if (!(ctx->rule->flags & LASTS) || !finding->severity)
		return result->health == HEALTH_FINE;
	if (finding->is_held ||
	    (finding->critical_ns && ctx->now_ns - finding->critical_ns < DAY_NS))
		return false;
	return ctx->now_ns - finding->seen_ns >= FINDING_STANDS_NS;
}

static void renew(struct finding_record *finding, const struct health_ctx *ctx,
		  const struct rule_result *result)
{
	uint64_t judged_ns = ctx->records->judged_ns;
	uint64_t seen_ns = result->seen_ns ? result->seen_ns : ctx->now_ns;

	finding->seen_ns = MAX(finding->seen_ns, seen_ns);
	/* A gauge that must hold for a while is a mean over the time since the poll before. */
	if (!finding->due_ns)
		finding->due_ns = (judged_ns ? judged_ns : ctx->now_ns) + result->hold_ns;
	if (result->hold_ns && !finding->severity && ctx->now_ns < finding->due_ns)
		return;
	if (!finding->severity)
		finding->began_ns = finding->seen_ns;
	/* The text of remembered damage stays that of what drained the node. */
	if (finding->critical_ns && result->health != HEALTH_CRITICAL)
		return;
	if ((ctx->rule->flags & DAMAGE) == DAMAGE && result->health == HEALTH_CRITICAL)
		finding->critical_ns = MAX(finding->critical_ns, seen_ns);
	finding->severity = result->health;
	finding->is_change = result->is_change;
	finding->is_quiet = result->is_quiet;
	text_copy(finding->summary, sizeof(finding->summary), result->summary);
	text_copy(finding->problem, sizeof(finding->problem), result->problem);
	text_copy(finding->advice, sizeof(finding->advice), result->advice);
}

/* While another port is unread, nobody knows whether Expect is met without the subject. */
static bool is_in_doubt(const struct shortfall *shortfall)
{
	return shortfall->is_uncertain && (!shortfall->is_met || shortfall->doubt);
}

struct finding_record *finding_update(struct past *past, const struct health_ctx *ctx,
				      struct rule_result result)
{
	uint64_t id = (uint64_t)(ctx->rule - rules);
	struct finding_record *finding = table_find(&past->findings, id);
	bool matters = ctx->port ? ctx->port->matters : !ctx->adapter || ctx->adapter->matters;

	if (finding && has_ended(finding, ctx, &result)) {
		table_drop(&past->findings, old, old->rule == id);
		finding = NULL;
	}
	if (result.health == HEALTH_CRITICAL && !matters)
		result.health = HEALTH_WARNING;
	if (result.health == HEALTH_WARNING || result.health == HEALTH_CRITICAL) {
		finding = table_get(&past->findings, id);
		ctx->arena->failed |= !finding;
		if (finding)
			renew(finding, ctx, &result);
	}
	if (!finding || !finding->severity)
		return NULL;
	if (finding->critical_ns && ctx->now_ns - finding->critical_ns >= FINDING_STANDS_NS)
		finding->severity = HEALTH_WARNING;
	if (!finding->critical_ns && !matters && !is_in_doubt(ctx->shortfall))
		finding->severity = HEALTH_WARNING;
	return finding;
}
