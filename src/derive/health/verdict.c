#include "derive/health/verdict.h"

#include "collect/device/reporters.h"
#include "collect/host/discovery.h"
#include "collect/host/pci_bus.h"
#include "collect/host/uverbs.h"
#include "collect/port/ports.h"
#include "derive/health/matching.h"

/* Returns HEALTH_UNKNOWN, having said why, for a source that is there and has not answered. */
static enum health await_source(const struct judgement *judgement, const char *name,
				const struct result *result)
{
	const struct health_ctx *ctx = &judgement->ctx;

	/* The lists of owners and the peaks say nothing about health. */
	if (!result || result->collector->needs_netlink || result->collector->is_sampler)
		return HEALTH_FINE;

	bool is_late = result->is_barred || (result->is_running && result->is_overdue) ||
		       (result->is_new && !result->is_fresh);

	if (!is_late && (result->batch || !(result->is_pending || ctx->poll->ran_out)))
		return HEALTH_FINE;
	if (result->waits_for_rtnl)
		return judgement_doubt(
			judgement,
			say("%s waits for the RTNL lock, which another program holds", name));
	return judgement_doubt(judgement,
			       say("%s: reading %s did not end", name, result->collector->name));
}

/* What keeps an adapter and all its ports from being called fine. */
static enum health doubt_adapter(const struct judgement *judgement,
				 const struct adapter_record *adapter)
{
	const struct health_ctx *ctx = &judgement->ctx;

	if (adapter->presence == IN_DOUBT && !adapter->is_virtual)
		return judgement_doubt(judgement, say("%s could not be looked for", adapter->name));
	if (!adapter->device || adapter->is_unresponsive)
		return HEALTH_FINE;

	const struct device_view *view = adapter->device->view;
	const struct result *ports = result_of(view->subject, &ports_collector);

	/* A virtual adapter need only respond, and behind the RTNL lock that is unknown. */
	if (adapter->is_virtual)
		return ports->waits_for_rtnl ? await_source(judgement, adapter->name, ports)
					     : HEALTH_FINE;

	enum health health =
		await_source(judgement, adapter->name,
			     result_of(function_of(ctx->poll, adapter->id), &reporters_collector));

	vec_each(result, &view->subject->results)
		health = health_worse(health, await_source(judgement, adapter->name, result));
	if (!adapter->has_answered)
		return judgement_doubt(judgement, say("%s was not read in time", adapter->name));
	if (!view->is_awaited && !view->ports.count)
		return judgement_doubt(judgement,
				       say("the ports of %s cannot be listed", adapter->name));
	return health;
}

static enum health judge_port(const struct judgement *judgement, struct adapter_record *adapter,
			      struct port_record *port, enum health doubt)
{
	const struct health_ctx *ctx = &judgement->ctx;
	enum health health =
		health_worse(doubt, judge_subject(judgement, &port->past, adapter, port));

	if (adapter->device && !port->has_state && !adapter->is_virtual &&
	    !adapter->is_unresponsive)
		health = health_worse(
			health,
			judgement_doubt(judgement, say("the state of %s:%u is unknown",
						       adapter->name, (unsigned)port->number)));
	if (port->entity && ctx->poll->config->judges_health)
		entity_add_gauge(port->entity, PORT_HEALTH, health);
	return health;
}

static enum health judge_adapter(const struct judgement *judgement, struct adapter_record *adapter)
{
	if (adapter->presence == UNSELECTED)
		return HEALTH_FINE;

	enum health doubt = doubt_adapter(judgement, adapter);
	enum health health =
		health_worse(doubt, judge_subject(judgement, &adapter->past, adapter, NULL));

	vec_each(port, &adapter->ports)
		health = health_worse(health, judge_port(judgement, adapter, port, doubt));
	if (!adapter->device || !judgement->ctx.poll->config->judges_health)
		return health;

	const struct device_view *view = adapter->device->view;

	/* Representors and planes have no record, and no finding. */
	if (view->ports.count != adapter->ports.count)
		vec_each(port, &view->ports)
			entity_raise_gauge(*port, PORT_HEALTH, HEALTH_FINE);
	entity_add_gauge(view->entity, DEVICE_HEALTH, health);
	return health;
}

static enum health doubt_host(const struct judgement *judgement)
{
	const struct health_ctx *ctx = &judgement->ctx;
	const struct subject *host = ctx->poll->subjects[PER_HOST].at;

	if (ctx->records->list_is_partial)
		return judgement_doubt(judgement, "the devices cannot all be listed");
	if (!judgement->snapshot->device_count && !ctx->poll->config->expected.count)
		return judgement_doubt(judgement,
				       "no RDMA device found; where that is fine, give --expect 0");
	if (ctx->shortfall->doubt)
		return judgement_doubt(judgement, ctx->shortfall->doubt);
	return health_worse(
		await_source(judgement, "this host", result_of(host, &pci_bus_collector)),
		await_source(judgement, "this host", result_of(host, &uverbs_collector)));
}

/* The worst come first, then the rules in their order, then the devices and their ports. */
static int by_gravity(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;
	int order = ORDER(y->severity, x->severity);

	order = order ? order : ORDER(rule_find(x->rule), rule_find(y->rule));
	order = order ? order : strverscmp(x->device ? x->device : "", y->device ? y->device : "");
	return order ? order : ORDER(x->port, y->port);
}

void derive_health(struct snapshot *snapshot, const struct poll_state *poll,
		   const struct usage *usage, struct entity *host, uint64_t to_epoch_ns,
		   int64_t utc_offset_s, struct records *records, struct alerts *alerts)
{
	struct arena *arena = &snapshot->arena;

	if (latest_batch(poll->subjects[PER_HOST].at, &discovery_collector))
		entity_add_gauge(host, HOST_DEVICES, (double)snapshot->device_count);
	if (!arena->failed)
		records_match(records, arena, poll, usage);
	if (arena->failed)
		return;

	struct shortfall shortfall = expect_ports(records, poll->config, arena);
	struct comparisons comparisons = { 0 };
	struct health_ctx ctx = { .poll = poll,
				  .records = records,
				  .shortfall = &shortfall,
				  .comparisons = &comparisons,
				  .now_ns = poll->ended_ns,
				  .to_epoch_ns = to_epoch_ns,
				  .utc_offset_s = utc_offset_s,
				  .arena = arena };
	struct judgement judgement = { ctx, snapshot, alerts };

	if (arena->failed)
		return;
	snapshot->ports_active = shortfall.active;
	if (!shortfall.is_uncertain)
		entity_add_gauge(host, HOST_PORTS_ACTIVE, (double)shortfall.active);
	snapshot->has_record = records->judged_ns;
	snapshot->health = judge_subject(&judgement, &records->host, NULL, NULL);
	vec_each(adapter, &records->adapters)
		snapshot->health =
			health_worse(snapshot->health, judge_adapter(&judgement, adapter));
	snapshot->health = health_worse(snapshot->health, doubt_host(&judgement));
	vec_sort(&snapshot->findings, by_gravity);
	if (poll->config->judges_health)
		entity_add_gauge(host, HOST_HEALTH, snapshot->health);
	records->judged_ns = poll->ended_ns;
}
