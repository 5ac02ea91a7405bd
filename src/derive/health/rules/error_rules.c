/* The rules on what a port counts: flaps, damage and pauses. Each limit is a count in an hour. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

#define CRITICAL_LINK_DOWNS 3
#define TOLERATED_LINK_ERRORS 10
#define MOST_LINK_ERRORS 120

struct rule_result judge_flapping(const struct health_ctx *ctx)
{
	struct rise downs = ctx_rise(ctx, LINK_DOWNS, HOUR_NS);
	bool is_critical = downs.in_window >= CRITICAL_LINK_DOWNS;

	/* While a link is down, the rule that says so has said it all. */
	if (!downs.count ||
	    (!is_critical && (!port_is_up(ctx->port) || port_lacks_member(ctx->port))))
		return FINE;

	struct rule_result result = too_many(ctx, critical_if(is_critical), "link down", downs, 0,
					     "Reseat or replace the cable");

	result.summary = downs.count == 1 ? "flapped once"
					  : say("flapped %" PRIu64 " times%s", downs.count,
						long_span(ctx, downs));
	/* An outage that a poll saw has been notified as such. */
	result.is_quiet = !is_critical && downs.rose_ns <= ctx->port->outage_ns;
	return result;
}

struct rule_result judge_link_errors(const struct health_ctx *ctx)
{
	static const char advice[] = "Clean, reseat or replace the cable";
	struct rise symbols = ctx_rise(ctx, LINK_INPUT(LINK_SYMBOL_ERROR), HOUR_NS);
	struct rise damaged = ctx_rise(ctx, RX_ERRORS, HOUR_NS);
	struct rise recoveries = ctx_rise(ctx, LINK_INPUT(LINK_RECOVERY), HOUR_NS);
	bool are_symbols = symbols.in_window >= damaged.in_window;
	struct rise errors = are_symbols ? symbols : damaged;

	if (errors.in_window > TOLERATED_LINK_ERRORS)
		return too_many(ctx, critical_if(errors.in_window > MOST_LINK_ERRORS),
				are_symbols ? "symbol error" : "damaged packet", errors,
				TOLERATED_LINK_ERRORS, advice);
	if (recoveries.count)
		return too_many(ctx, HEALTH_WARNING, "link recovery", recoveries, 0, advice);
	return FINE;
}

struct rule_result judge_pause(const struct health_ctx *ctx)
{
	static const char advice[] = "The host does not keep up: check its PCIe link and its load";
	struct rise storms = ctx_rise(ctx, PAUSE_STORMS, HOUR_NS);

	/* The hold keeps a burst within a short interval from being a finding. */
	if (ctx_gauge(ctx, TX_PAUSED_PERCENT) > 50 && storms.rose_ns != ctx->now_ns)
		return (struct rule_result){
			HEALTH_WARNING, "pauses its switch",
			"paused its switch for over half the time, expected less", advice,
			.hold_ns = SECOND_NS
		};
	return storms.count ? too_many(ctx, HEALTH_WARNING, "pause storm", storms, 0, advice)
			    : FINE;
}

struct rule_result judge_saturated(const struct health_ctx *ctx)
{
	const char *names = NULL;

	/* On Ethernet, drivers fill InfiniBand's error files with other things. */
	vec_each(reading, &ctx->entity->readings)
		if (reading->is_saturated && reading->metric->link_error && !ctx->port->is_ethernet)
			names = names ? say("%s, %s", names, reading->metric->name)
				      : reading->metric->name;
	if (!names)
		return FINE;
	return (struct rule_result){
		HEALTH_WARNING, "counter saturated",
		say("has %s at the maximum, expected below it, so new errors go unseen", names),
		.advice = "Clear the counters (perfquery -R), and see if they rise again"
	};
}
