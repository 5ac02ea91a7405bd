/* The rules on whether an adapter is there and answers. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

static const char *time_of_day(const struct health_ctx *ctx, uint64_t ns)
{
	unsigned seconds = (unsigned)((ns + ctx->to_local_ns) / SECOND_NS % 86400);
	uint64_t days = (ctx->now_ns - ns) / DAY_NS;

	return say("%02u:%02u:%02u%s", seconds / 3600, seconds / 60 % 60, seconds % 60,
		   days ? say(", over %" PRIu64 " hours ago", 24 * days) : "");
}

static struct rule_result too_few_ports(const struct health_ctx *ctx)
{
	const struct expectation *expected = ctx->shortfall->unexplained;
	size_t meeting = ctx->shortfall->meeting;

	if (!expected)
		return ctx->shortfall->is_uncertain ? CANNOT_TELL : FINE;

	const char *speed =
		expected->speed_bps ? say(" at %s", speed_text(ctx, expected->speed_bps)) : "";
	const char *ports = say("%zu port%s active%s, expected %zu", meeting,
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
			"is an InfiniBand PCI function, but has no RDMA device",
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
