#include "derive/health/verdict.h"

#include <math.h>

#include "collect/host/discovery.h"
#include "derive/alerts/notify.h"
#include "derive/health/expect.h"

/* One poll. */
struct hearing {
	struct snapshot *snapshot;
	const struct config *config;
	struct health_state *state;
	struct evidence evidence; /* without a subject */
};

#define say(hearing, ...) arena_printf(&(hearing)->snapshot->arena, __VA_ARGS__)

/* A known fault matters more than a doubt. */
static enum health worse(enum health a, enum health b)
{
	static const int ranks[] = {
		[HEALTH_UNKNOWN] = 1, [HEALTH_WARNING] = 2, [HEALTH_CRITICAL] = 3
	};

	return ranks[a] > ranks[b] ? a : b;
}

static enum health doubt(const struct hearing *hearing, const char *why)
{
	if (!hearing->snapshot->doubt)
		hearing->snapshot->doubt = why;
	return HEALTH_UNKNOWN;
}

static bool is_ignored(const struct hearing *hearing, const struct addressee *to, const char *rule)
{
	const struct patterns *ignored = &hearing->config->ignored_findings;

	if (patterns_match(ignored, rule))
		return true;
	if (!ignored->count || !to->device)
		return false;

	const char *name = say(hearing, "%s@%s", rule, to->device);

	return to->kind == ENTITY_PORT ? patterns_match_port(ignored, name, (unsigned)to->port)
				       : patterns_match(ignored, name);
}

static struct notice add_finding(const struct hearing *hearing, const struct addressee *to,
				 enum rule_id id, struct ruling ruling, const char *jobs)
{
	struct snapshot *snapshot = hearing->snapshot;

	if (ruling.health == HEALTH_FINE || ruling.health == HEALTH_UNKNOWN)
		return (struct notice){ .health = ruling.health };
	if (is_ignored(hearing, to, rules[id].name))
		return (struct notice){ .health = HEALTH_FINE };

	const char *name = addressee_name(&snapshot->arena, to);
	const char *advice =
		*jobs ? say(hearing, "%s; jobs on it: %s", ruling.advice, jobs) : ruling.advice;
	struct finding finding = {
		rules[id].name,
		ruling.health,
		to->kind,
		to->device ? arena_text(&snapshot->arena, to->device) : NULL,
		(uint32_t)to->port,
		to->device ? say(hearing, "%s %s", name, ruling.summary) : ruling.summary,
		.text = say(hearing, "%s %s. %s", name, ruling.problem, advice),
	};

	arena_add(&snapshot->arena, &snapshot->findings, finding);
	return (struct notice){ ruling.health, finding.text, advice };
}

/* An absent adapter's other notifications stand until it is back. */
static struct ruling ask(enum rule_id id, const struct evidence *evidence)
{
	const struct adapter_record *adapter = evidence->adapter;

	if (!adapter->view && id != RULE_MISSING)
		return (struct ruling){ .health = HEALTH_UNKNOWN };
	if (adapter->is_virtual && id != RULE_UNRESPONSIVE)
		return (struct ruling){ .health = HEALTH_FINE };
	return rules[id].judge(evidence);
}

static struct addressee address(const struct adapter_record *adapter, const char *name,
				const struct port_record *port)
{
	if (port)
		return (struct addressee){ ENTITY_PORT, name, port->number, port->entity };
	return (struct addressee){ ENTITY_DEVICE, name, 0,
				   adapter->view ? adapter->view->entity : NULL };
}

/* Asks the rules about a port, or with a NULL @port about the device. Returns its worst finding. */
static enum health judge(const struct hearing *hearing, struct adapter_record *adapter,
			 struct port_record *port)
{
	static const struct likes no_likes;
	const struct likes *likes =
		table_find(&hearing->state->all_likes.likes, like_key(adapter, port));
	struct addressee to = address(adapter, adapter->name, port);
	struct evidence evidence = hearing->evidence;
	struct notice notices[RULE_COUNT] = { 0 };
	enum health worst = HEALTH_FINE;

	evidence.adapter = adapter;
	evidence.port = port;
	evidence.likes = likes ? likes : &no_likes;
	for (enum rule_id id = 0; id < RULE_COUNT; id++) {
		if (rules[id].subject != to.kind)
			continue;
		notices[id] = add_finding(hearing, &to, id, ask(id, &evidence), adapter->jobs);
		if (notices[id].health != HEALTH_UNKNOWN)
			worst = worse(worst, notices[id].health);
	}
	notify_changes(hearing->snapshot, &to, port ? &port->told : &adapter->told, notices);
	if (port)
		notify_unsaturated(hearing->snapshot, &to, &port->told_saturated, port->saturated);
	return worst;
}

static enum health judge_port(const struct hearing *hearing, struct adapter_record *adapter,
			      struct port_record *port)
{
	enum health health = judge(hearing, adapter, port);

	if (!port->has_state && !adapter->is_virtual)
		health = worse(health, doubt(hearing, say(hearing, "the state of %s:%u is unknown",
							  adapter->name, (unsigned)port->number)));
	if (port->entity)
		entity_add_gauge(port->entity, PORT_HEALTH, health);
	return health;
}

static enum health judge_adapter(const struct hearing *hearing, struct adapter_record *adapter)
{
	if (adapter->presence == UNSELECTED || adapter->presence == FORGOTTEN)
		return HEALTH_FINE;
	if (adapter->presence == IN_DOUBT)
		return doubt(hearing, say(hearing, "%s could not be looked for", adapter->name));

	enum health health = judge(hearing, adapter, NULL);

	if (!adapter->view)
		return health;
	if (!adapter->has_answered)
		health = worse(health, doubt(hearing, say(hearing, "%s was not read in time",
							  adapter->name)));
	vec_each(port, &adapter->ports)
		if (!port->is_forgotten)
			health = worse(health, judge_port(hearing, adapter, port));
	/* Representors and planes have no record, and no finding. */
	for (size_t i = 0;
	     adapter->view->ports.count != adapter->ports.count && i < adapter->view->ports.count;
	     i++)
		entity_raise_gauge(adapter->view->ports.at[i], PORT_HEALTH, HEALTH_FINE);
	entity_add_gauge(adapter->view->entity, DEVICE_HEALTH, health);
	return health;
}

/* Closes the alerts of what is forgotten, and those under a name that the adapter has given up. */
static void close_alerts(struct snapshot *snapshot, struct adapter_record *adapter)
{
	static const struct notice all_fine[RULE_COUNT];
	bool closes_all = adapter->former_name || adapter->presence == FORGOTTEN;
	const char *name = adapter->former_name ? adapter->former_name : adapter->name;

	if (closes_all)
		notify_changes(snapshot, &(struct addressee){ ENTITY_DEVICE, .device = name },
			       &adapter->told, all_fine);
	vec_each(port, &adapter->ports) {
		struct addressee to = { ENTITY_PORT, name, port->number, NULL };

		if (!closes_all && !port->is_forgotten)
			continue;
		notify_changes(snapshot, &to, &port->told, all_fine);
		notify_unsaturated(snapshot, &to, &port->told_saturated, 0);
	}
}

static struct ruling too_few_ports(const struct hearing *hearing, const struct shortfall *shortfall)
{
	const struct expectation *expected = shortfall->unexplained;

	if (!expected)
		return (struct ruling){ .health = shortfall->is_uncertain ? HEALTH_UNKNOWN
									  : HEALTH_FINE };

	const char *speed =
		expected->speed_bps
			? say(hearing, " at %s",
			      speed_text(&hearing->snapshot->arena, expected->speed_bps))
			: "";
	const char *ports = say(hearing, "%zu port%s active%s, expected %zu", shortfall->meeting,
				shortfall->meeting == 1 ? "" : "s", speed, expected->ports);

	return (struct ruling){ HEALTH_CRITICAL, ports, say(hearing, "has %s", ports),
				"Look for the adapters in lspci and in the kernel's log" };
}

static enum health judge_host(const struct hearing *hearing, const struct shortfall *shortfall)
{
	static const struct addressee host = { .kind = ENTITY_HOST };
	struct notice notices[RULE_COUNT] = { [RULE_MISSING] = add_finding(
						      hearing, &host, RULE_MISSING,
						      too_few_ports(hearing, shortfall), "") };

	notify_changes(hearing->snapshot, &host, &hearing->state->host_told, notices);
	if (notices[RULE_MISSING].health == HEALTH_CRITICAL)
		return HEALTH_CRITICAL;
	if (hearing->state->records.list_is_partial)
		return doubt(hearing, "the devices cannot all be listed");
	if (!hearing->snapshot->device_count && !hearing->config->expected.count)
		return doubt(hearing, "no RDMA device found; where that is fine, give --expect 0");
	return HEALTH_FINE;
}

/* The worst come first, and among those the rules in their order. */
static void sort_findings(struct snapshot *snapshot)
{
	VEC(struct finding) all = { 0 };

	if (snapshot->findings.count < 2)
		return;
	arena_copy_items(&snapshot->arena, &all, &snapshot->findings);
	snapshot->findings.count = 0;
	for (enum health health = HEALTH_CRITICAL; health; health--)
		for (enum rule_id id = 0; id < RULE_COUNT; id++)
			vec_each(finding, &all)
				if (finding->severity == health && finding->rule == rules[id].name)
					snapshot->findings.at[snapshot->findings.count++] =
						*finding;
}

/* The entries are of no use while they are those of an earlier list of devices. */
static const struct uverbs_batch *current_uverbs(const struct poll_state *poll)
{
	const struct batch *list = latest_batch(poll->subjects[PER_HOST].at, &discovery_collector);
	const struct uverbs_batch *uverbs =
		latest_batch(poll->subjects[PER_HOST].at, &uverbs_collector);

	return list && uverbs && uverbs->is_known && uverbs->batch.signature == list->signature
		       ? uverbs
		       : NULL;
}

static void judge_all(struct hearing *hearing, const struct shortfall *shortfall)
{
	struct snapshot *snapshot = hearing->snapshot;
	struct records *records = &hearing->state->records;

	snapshot->arena.failed |=
		likes_count(&hearing->state->all_likes, records, hearing->evidence.uverbs) != 0;
	if (snapshot->arena.failed)
		return;
	/* Another adapter may have taken the name, so its alerts must come after these. */
	vec_each(adapter, &records->adapters)
		close_alerts(snapshot, adapter);
	snapshot->health = judge_host(hearing, shortfall);
	vec_each(adapter, &records->adapters)
		snapshot->health = worse(snapshot->health, judge_adapter(hearing, adapter));
	sort_findings(snapshot);
}

void derive_health(struct snapshot *snapshot, const struct poll_state *poll,
		   const struct usage *usage, struct entity *host, uint64_t to_epoch_ns,
		   struct health_state *state)
{
	const struct config *config = poll->config;
	struct hearing hearing = { snapshot, config, state,
				   .evidence = { .uverbs = current_uverbs(poll),
						 .now_ns = poll->ended_ns,
						 .to_local_ns =
							 to_epoch_ns +
							 (uint64_t)state->utc_offset_s * SECOND_NS,
						 .arena = &snapshot->arena } };

	snapshot->health = HEALTH_UNKNOWN;
	if (latest_batch(poll->subjects[PER_HOST].at, &discovery_collector))
		entity_add_gauge(host, HOST_DEVICES, (double)snapshot->device_count);
	if (snapshot->arena.failed ||
	    (!config->judges_health && !config->wanted[HOST_PORTS_ACTIVE]))
		return;
	records_update(&state->records, snapshot, poll, usage);
	if (snapshot->arena.failed)
		return;

	struct shortfall shortfall = expect_ports(&state->records, config, &snapshot->arena);

	snapshot->ports_active = shortfall.active;
	if (!shortfall.is_uncertain)
		entity_add_gauge(host, HOST_PORTS_ACTIVE, (double)shortfall.active);
	if (config->judges_health) {
		judge_all(&hearing, &shortfall);
		entity_add_gauge(host, HOST_HEALTH, snapshot->health);
	}
	if (!snapshot->arena.failed)
		records_sweep(&state->records);
}

void health_free(struct health_state *state)
{
	records_free(&state->records);
	table_free(&state->all_likes.likes);
}
