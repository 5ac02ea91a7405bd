#include "derive/health/findings.h"

static bool has_ended(const struct finding_record *finding, const struct health_ctx *ctx,
		      const struct rule_result *result)
{
	if (ctx->rule->flags & LASTS && finding->severity)
		return ctx->now_ns - finding->seen_ns >= FINDING_STANDS_NS;
	return result->health == HEALTH_FINE;
}

static void renew(struct finding_record *finding, const struct health_ctx *ctx,
		  const struct rule_result *result)
{
	uint64_t judged_ns = ctx->records->judged_ns;

	finding->seen_ns = result->seen_ns ? result->seen_ns : ctx->now_ns;
	/* A gauge that must hold for a while is a mean over the time since the poll before. */
	if (!finding->due_ns)
		finding->due_ns = (judged_ns ? judged_ns : ctx->now_ns) + result->hold_ns;
	if (result->hold_ns && !finding->severity && ctx->now_ns < finding->due_ns)
		return;
	if (!finding->severity)
		finding->began_ns = finding->seen_ns;
	finding->severity = result->health;
	finding->is_change = result->is_change;
	finding->is_quiet = result->is_quiet;
	text_copy(finding->summary, sizeof(finding->summary), result->summary);
	text_copy(finding->problem, sizeof(finding->problem), result->problem);
	text_copy(finding->advice, sizeof(finding->advice), result->advice);
}

const struct finding_record *finding_update(struct past *past, const struct health_ctx *ctx,
					    const struct rule_result *result)
{
	uint64_t id = (uint64_t)(ctx->rule - rules);
	struct finding_record *finding = table_find(&past->findings, id);

	if (finding && has_ended(finding, ctx, result)) {
		table_drop(&past->findings, old, old->rule == id);
		finding = NULL;
	}
	if (result->health == HEALTH_WARNING || result->health == HEALTH_CRITICAL) {
		finding = table_get(&past->findings, id);
		ctx->arena->failed |= !finding;
		if (finding)
			renew(finding, ctx, result);
	}
	return finding && finding->severity ? finding : NULL;
}
