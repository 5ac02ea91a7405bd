#include "derive/health/verdict.h"

#include "collect/host/discovery.h"
#include "derive/health/matching.h"

static enum health judge_port(const struct judgement *judgement, struct adapter_record *adapter,
			      struct port_record *port)
{
	const struct health_ctx *ctx = &judgement->ctx;
	enum health health = judge_subject(judgement, &port->past, adapter, port);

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
	const struct health_ctx *ctx = &judgement->ctx;

	if (adapter->presence == UNSELECTED)
		return HEALTH_FINE;

	enum health health = judge_subject(judgement, &adapter->past, adapter, NULL);

	if (adapter->presence == IN_DOUBT)
		health = health_worse(
			health, judgement_doubt(judgement,
						say("%s could not be looked for", adapter->name)));
	if (adapter->device && !adapter->has_answered)
		health = health_worse(
			health,
			judgement_doubt(judgement, say("%s was not read in time", adapter->name)));
	vec_each(port, &adapter->ports)
		health = health_worse(health, judge_port(judgement, adapter, port));
	if (!adapter->device || !ctx->poll->config->judges_health)
		return health;

	const struct device_view *view = adapter->device->view;

	/* Representors and planes have no record, and no finding. */
	if (view->ports.count != adapter->ports.count)
		vec_each(port, &view->ports)
			entity_raise_gauge(*port, PORT_HEALTH, HEALTH_FINE);
	entity_add_gauge(view->entity, DEVICE_HEALTH, health);
	return health;
}

static enum health judge_host(const struct judgement *judgement, struct records *records)
{
	enum health health = judge_subject(judgement, &records->host, NULL, NULL);

	if (records->list_is_partial)
		return health_worse(health,
				    judgement_doubt(judgement, "the devices cannot all be listed"));
	if (!judgement->snapshot->device_count && !judgement->ctx.poll->config->expected.count)
		return judgement_doubt(judgement,
				       "no RDMA device found; where that is fine, give --expect 0");
	return health;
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
	struct judgement judgement = { { .poll = poll,
					 records,
					 &shortfall,
					 &(struct comparisons){ 0 },
					 poll->ended_ns,
					 to_epoch_ns + (uint64_t)utc_offset_s * SECOND_NS,
					 arena },
				       snapshot,
				       alerts };

	if (arena->failed)
		return;
	snapshot->ports_active = shortfall.active;
	if (!shortfall.is_uncertain)
		entity_add_gauge(host, HOST_PORTS_ACTIVE, (double)shortfall.active);
	snapshot->health = judge_host(&judgement, records);
	vec_each(adapter, &records->adapters)
		snapshot->health =
			health_worse(snapshot->health, judge_adapter(&judgement, adapter));
	vec_sort(&snapshot->findings, by_gravity);
	if (poll->config->judges_health)
		entity_add_gauge(host, HOST_HEALTH, snapshot->health);
	records->judged_ns = poll->ended_ns;
}
