/* The rules on what a port counts: flaps, damage and pauses. Each limit is a count in an hour. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

#define CRITICAL_LINK_DOWNS 3
#define CRITICAL_LINK_DOWNS_A_DAY 6
#define MOST_LINK_ERRORS 120
/* RS(544,514) is specified up to 2.4e-4. */
#define MARGINAL_RAW_BER 1e-5
#define MARGINAL_FOR_NS (2 * MINUTE_NS)

/* The link downs of the last hour, or of the day where only that is critical. */
static struct rise link_downs(const struct health_ctx *ctx, unsigned input, bool *is_critical)
{
	struct rise hour = ctx_rise(ctx, input, HOUR_NS);

	*is_critical = hour.in_window >= CRITICAL_LINK_DOWNS;
	if (*is_critical || !hour.count)
		return hour;

	struct rise day = ctx_rise(ctx, input, DAY_NS);

	*is_critical = day.in_window >= CRITICAL_LINK_DOWNS_A_DAY;
	return *is_critical && day.count > hour.count ? day : hour;
}

struct rule_result judge_flapping(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;
	bool is_critical, has_seen_enough;
	struct rise downs = link_downs(ctx, LINK_DOWNS, &is_critical);
	struct rise seen = link_downs(ctx, PORT_STATE, &has_seen_enough);

	is_critical &= port->counts_true_downs;
	if (!is_critical && (has_seen_enough || seen.count > downs.count)) {
		downs = seen;
		is_critical = has_seen_enough;
	}
	/* While a link is down, the rule that says so has said it all. */
	if (!downs.count || (!is_critical && (!port_is_up(port) || port_lacks_member(port))))
		return FINE;

	bool is_sure =
		is_critical || port->counts_true_downs || port->is_bond || !port->is_ethernet;
	struct rule_result result = too_many(
		ctx, critical_if(is_critical), "link down", downs, 0,
		is_sure ? "Reseat or replace the cable"
			: "Reseat or replace the cable, unless its netdev was reconfigured");

	result.summary = downs.count == 1 ? "flapped once"
					  : say("flapped %" PRIu64 " times%s", downs.count,
						long_span(ctx, downs));
	/* An outage that a poll saw has been notified as such. */
	result.is_quiet = !is_critical && downs.rose_ns <= port->outage_ns;
	return result;
}

struct rule_result judge_link_errors(const struct health_ctx *ctx)
{
	static const char advice[] = "Clean, reseat or replace the cable";
	static const struct {
		enum link_error error;
		const char *what;
	} rare[] = { { LINK_RECOVERY, "link recovery" },
		     { LINK_INTEGRITY_ERRORS, "link integrity error" },
		     { LINK_BUFFER_OVERRUNS, "buffer overrun" } };
	bool is_ethernet = ctx->port->is_ethernet;
	struct rise symbols = ctx_rise(
		ctx, is_ethernet ? FEC_UNCORRECTED : LINK_INPUT(LINK_SYMBOL_ERROR), HOUR_NS);
	struct rise damaged = ctx_rise(ctx, RX_ERRORS, HOUR_NS);
	bool are_symbols = symbols.in_window >= damaged.in_window;
	struct rise errors = are_symbols ? symbols : damaged;
	/* A cut-through Ethernet switch forwards a damaged frame; an InfiniBand switch marks it. */
	bool is_local = symbols.count || !is_ethernet;

	if (errors.in_window > TOLERATED_LINK_ERRORS)
		return too_many(ctx, critical_if(is_local && errors.in_window > MOST_LINK_ERRORS),
				are_symbols ? "symbol error" : "damaged packet", errors,
				TOLERATED_LINK_ERRORS,
				is_local ? advice
					 : "The damage may be upstream: check the switch's "
					   "counters before the cable");
	for (size_t i = 0; i < LENGTH(rare); i++) {
		struct rise rise = ctx_rise(ctx, LINK_INPUT(rare[i].error), HOUR_NS);

		if (rise.count)
			return too_many(ctx, HEALTH_WARNING, rare[i].what, rise, 0, advice);
	}
	return FINE;
}

/* A prediction is never critical. */
struct rule_result judge_margin(const struct health_ctx *ctx)
{
	double ber = ctx_gauge(ctx, PORT_RAW_BER);

	if (ctx->port->has_state && !port_is_up(ctx->port))
		return FINE;
	if (isnan(ber))
		return CANNOT_TELL;
	if (ber < MARGINAL_RAW_BER)
		return ber < MARGINAL_RAW_BER / 2 ? FINE : NOT_YET_CLEAR;

	/* The daemon's locale must not choose the decimal point. */
	int exponent = 0;
	char digits[NUMBER_SIZE];

	for (; ber < 0.995; exponent++)
		ber *= 10;
	text_put_real(digits, (double)(unsigned)(ber * 10 + 0.5) / 10);
	return (struct rule_result){
		HEALTH_WARNING, say("raw BER %se-%d", digits, exponent),
		say("has a bit error rate of %se-%d before FEC, expected below 1e-5", digits,
		    exponent),
		"Clean or replace the cable before it loses packets", .hold_ns = MARGINAL_FOR_NS
	};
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

	vec_each(reading, &ctx->entity->readings)
		if (reading->is_saturated && link_error_on(reading->metric, ctx->port->is_ethernet))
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
