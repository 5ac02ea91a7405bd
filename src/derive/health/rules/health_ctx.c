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

/* The value of the like port or device on @adapter, and its *entity; NO_VALUE if it has none. */
static uint64_t like_value(const struct health_ctx *ctx, const struct adapter_record *adapter,
			   peer_value *value_of, const struct entity **entity)
{
	const struct port_record *port =
		ctx->port ? table_find(&adapter->ports, ctx->port->number) : NULL;

	if (!adapter->is_identified || adapter->presence == UNSELECTED || !port != !ctx->port ||
	    like_key(adapter, port) != like_key(ctx->adapter, ctx->port))
		return NO_VALUE;
	*entity = port ? port->entity : adapter_entity(adapter);
	return value_of(adapter, port);
}

struct comparison ctx_compare(const struct health_ctx *ctx, peer_value *value_of)
{
	struct comparison made = { .key = hash_mix(like_key(ctx->adapter, ctx->port),
						   (uintptr_t)value_of) };
	const struct entity *entity = NULL;
	VEC(uint64_t) values = { 0 };

	vec_each(earlier, ctx->comparisons)
		if (earlier->key == made.key)
			return *earlier;
	vec_each(adapter, &ctx->records->adapters) {
		uint64_t value = like_value(ctx, adapter, value_of, &entity);

		if (value != NO_VALUE)
			arena_add(ctx->arena, &values, value);
	}
	made.peers = peers_compare(values.at, values.count);
	vec_each(adapter, &ctx->records->adapters)
		if (!made.usual && like_value(ctx, adapter, value_of, &entity) == made.peers.usual)
			made.usual = entity;
	arena_add(ctx->arena, ctx->comparisons, made);
	return made;
}

uint64_t ctx_best_of_like(const struct health_ctx *ctx, peer_value *value_of)
{
	struct peers peers = ctx_compare(ctx, value_of).peers;

	return peers_are_enough(&peers) ? peers.highest : 0;
}

const char *time_of_day(const struct health_ctx *ctx, uint64_t ns)
{
	uint64_t local_s = (ns + ctx->to_epoch_ns) / SECOND_NS + (uint64_t)ctx->utc_offset_s;
	unsigned seconds = (unsigned)(local_s % 86400);
	uint64_t days = (ctx->now_ns - ns) / DAY_NS;

	return say("%02u:%02u:%02u%s", seconds / 3600, seconds / 60 % 60, seconds % 60,
		   days ? say(", over %" PRIu64 " hours ago", 24 * days) : "");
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
