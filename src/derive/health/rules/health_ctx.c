#include "derive/health/rules/health_ctx.h"

#include <inttypes.h>

double ctx_gauge(const struct health_ctx *ctx, enum metric_id id)
{
	return rule_has_input(ctx->rule, id) ? entity_value(ctx->entity, id) : NAN;
}

struct rise ctx_rise(const struct health_ctx *ctx, unsigned input, uint64_t window_ns)
{
	const struct history *history = table_find(&ctx->past->histories, input);

	if (!history || !history->rose_ns || ctx->now_ns - history->rose_ns >= FINDING_STANDS_NS ||
	    !rule_has_input(ctx->rule, input))
		return (struct rise){ 0 };
	return history_within(history, window_ns);
}

struct peers ctx_peers(const struct health_ctx *ctx, peer_value *value_of)
{
	uint64_t like = like_key(ctx->adapter, ctx->port);
	uint64_t key = hash_mix(like, (uintptr_t)value_of);
	VEC(uint64_t) values = { 0 };

	vec_each(made, ctx->comparisons)
		if (made->key == key)
			return made->peers;
	vec_each(adapter, &ctx->records->adapters) {
		const struct port_record *port =
			ctx->port ? table_find(&adapter->ports, ctx->port->number) : NULL;
		bool is_like = adapter->device && adapter->is_identified && !port == !ctx->port &&
			       like_key(adapter, port) == like;
		uint64_t value = is_like ? value_of(ctx, adapter, port) : NO_VALUE;

		if (value != NO_VALUE)
			arena_add(ctx->arena, &values, value);
	}

	struct peers peers = peers_compare(values.at, values.count);

	arena_add(ctx->arena, ctx->comparisons, (struct comparison){ key, peers });
	return peers;
}

const char *speed_text(const struct health_ctx *ctx, uint64_t bps)
{
	char number[NUMBER_SIZE];

	text_put_real(number, (double)bps / 1e9);
	return say("%sG", number);
}

const char *long_span(const struct health_ctx *ctx, struct rise rise)
{
	uint64_t hours = (rise.span_ns + HOUR_NS / 2) / HOUR_NS;

	return hours > 1 ? say(" within %" PRIu64 " hours", hours) : "";
}

static const char *plural(const struct health_ctx *ctx, const char *noun)
{
	int stem = (int)strlen(noun) - 1;

	return noun[stem] == 'y' ? say("%.*sies", stem, noun) : say("%ss", noun);
}

struct rule_result too_many(const struct health_ctx *ctx, enum health health, const char *what,
			    struct rise rise, unsigned tolerated, const char *advice)
{
	const char *span = long_span(ctx, rise);
	const char *summary = say("%" PRIu64 " %s%s", rise.count,
				  rise.count == 1 ? what : plural(ctx, what), span);
	const char *expected =
		tolerated ? say("%u%s at most", tolerated, *span ? " an hour" : "") : "none";

	return (struct rule_result){ health, summary,
				     say("had %s%s, expected %s", summary,
					 *span ? "" : " within an hour", expected),
				     advice, .seen_ns = rise.rose_ns };
}
