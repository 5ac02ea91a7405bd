/* The rules on whether an adapter is there, answers, and keeps running. */
#include "derive/health/rules/health_ctx.h"

#define CRITICAL_RESETS 3 /* an hour */

static struct rule_result too_few_ports(const struct health_ctx *ctx)
{
	const struct expectation *expected = ctx->shortfall->unexplained;
	size_t meeting = ctx->shortfall->meeting;

	if (!expected)
		return ctx->shortfall->is_uncertain ? CANNOT_TELL : FINE;

	const char *speed =
		expected->speed_bps ? say(" at %s", speed_text(ctx, expected->speed_bps)) : "";
	const char *ports = say("%zu %sport%s active%s, expected %zu", meeting,
				expected == ctx->poll->config->expected.at ? "" : "further ",
				meeting == 1 ? "" : "s", speed, expected->ports);

	return (struct rule_result){
		HEALTH_CRITICAL, ports, say("has %s", ports),
		.advice = "Look for the adapters in lspci and in the kernel's log"
	};
}

struct rule_result judge_missing(const struct health_ctx *ctx)
{
	const struct adapter_record *adapter = ctx->adapter;

	if (!adapter)
		return too_few_ports(ctx);
	if (adapter->presence == NEVER_SEEN)
		return (struct rule_result){
			HEALTH_WARNING, "has no RDMA device",
			"is a PCI function that should have an RDMA device, but has none",
			.advice = "Load its driver, and see the kernel's log"
		};
	if (adapter->presence != GONE)
		return adapter->presence == IN_DOUBT ? CANNOT_TELL : FINE;

	const char *id = *adapter->id ? say("(%s) ", adapter->id) : "";
	const char *when = adapter->gone_ns - adapter->seen_ns <= MINUTE_NS ? "at" : "after";

	return (struct rule_result){ HEALTH_CRITICAL, "missing",
				     say("%sleft %s %s", id, when,
					 time_of_day(ctx, adapter->seen_ns)),
				     .advice = "See the kernel's log" };
}

struct rule_result judge_unresponsive(const struct health_ctx *ctx)
{
	if (!ctx->adapter->is_unresponsive)
		return ctx->adapter->has_answered ? FINE : CANNOT_TELL;
	return (struct rule_result){
		HEALTH_CRITICAL, "not responding",
		"is not responding: its commands fail, or outlast the deadline",
		"See the kernel's log, then reset the adapter or reboot", .is_change = true
	};
}

struct rule_result judge_reset(const struct health_ctx *ctx)
{
	static const char advice[] = "See the kernel's log, and `devlink health`";
	struct rise fatal = ctx_rise(ctx, DEVICE_FATAL_ERRORS, HOUR_NS);
	struct rise resets = ctx_rise(ctx, DEVICE_RESETS, HOUR_NS);

	if (fatal.count)
		return too_many(ctx, HEALTH_CRITICAL, "fatal firmware error", fatal, 0, advice);
	if (resets.count)
		return too_many(ctx, critical_if(resets.in_window >= CRITICAL_RESETS), "reset",
				resets, 0, advice);
	return FINE;
}

struct rule_result judge_firmware(const struct health_ctx *ctx)
{
	struct rise errors = ctx_rise(ctx, DEVICE_FIRMWARE_ERRORS, HOUR_NS);

	if (!errors.count)
		return FINE;
	return too_many(ctx, HEALTH_WARNING, "firmware error", errors, 0,
			"See the kernel's log for the cause, and consider newer firmware");
}
