#include "derive/health/finding_text.h"

#include <inttypes.h>

static const char *append(const struct health_ctx *ctx, const char *list, const char *name,
			  const char *value)
{
	return *value ? say("%s%s%s%s", list, *list ? ", " : "; ", name, value) : list;
}

/* What leads a technician to the card, and the fabric's tools to the switch port. */
static const char *place_of(const struct health_ctx *ctx, const struct port_record *port)
{
	const char *place = append(ctx, "", "slot ", ctx->adapter->slot);

	if (port && port->is_ethernet)
		return append(ctx, append(ctx, place, "netdev ", port->netdev), "MAC ", port->mac);
	if (!port || !*port->guid)
		return place;
	place = append(ctx, place, "GUID ", port->guid);
	return port->lid && port->lid != UINT16_MAX ? say("%s, LID %" PRIu32, place, port->lid)
						    : place;
}

static const char *remarks_on(const struct health_ctx *ctx, const struct finding_record *record)
{
	const char *text = "";

	/* With no earlier poll, the finding may be of any age. */
	if (ctx->records->judged_ns)
		text = say("; seen since %s", time_of_day(ctx, record->began_ns));
	if (ctx->adapter && *ctx->adapter->jobs)
		text = say("%s; jobs on it: %s", text, ctx->adapter->jobs);
	if (record->is_held)
		text = say("%s; the node stays drained until its record is removed or it reboots",
			   text);
	return text;
}

struct finding finding_describe(const struct health_ctx *ctx, const struct alert_target *target,
				const struct finding_record *record)
{
	const struct adapter_record *adapter = ctx->adapter;
	const struct port_record *port =
		ctx->port || !adapter || adapter->ports.count != 1 ? ctx->port : adapter->ports.at;
	const char *name = alert_target_name(ctx->arena, target);
	/* New evidence makes a finding on events one of this period, however old its first was. */
	uint64_t dated_ns = ctx->rule->flags & LASTS ? record->seen_ns : record->began_ns;

	return (struct finding){
		.rule = ctx->rule->name,
		.severity = record->severity,
		.kind = target->kind,
		.device = adapter ? arena_text(ctx->arena, adapter->name) : NULL,
		.port = ctx->port ? (uint32_t)ctx->port->number : 0,
		.summary =
			adapter ? say("%s %s", name, record->summary) : say("%s", record->summary),
		.text = say("%s %s. %s%s%s", name, record->problem, record->advice,
			    adapter ? place_of(ctx, port) : "", remarks_on(ctx, record)),
		.pci = adapter && adapter->has_pci ? arena_text(ctx->arena, adapter->id) : "",
		.slot = adapter ? arena_text(ctx->arena, adapter->slot) : "",
		.port_guid = port ? arena_text(ctx->arena, port->guid) : "",
		.began_ns = record->began_ns + ctx->to_epoch_ns,
		.is_older = dated_ns <= ctx->records->period_began_ns,
		.harms_jobs = record->severity == HEALTH_CRITICAL || ctx->rule->flags & HARMS_JOBS,
	};
}
