#include "derive/health/blame.h"

/* NAN where it is unknown. */
static double rise_of(const struct entity *port, unsigned input)
{
	if (port)
		vec_each(reading, &port->readings)
			if (input_of(reading->metric) == input && reading_has_rise(reading))
				return (double)reading->rise;
	return NAN;
}

static double traffic_of(const struct entity *port)
{
	double packets = rise_of(port, TX_PKTS) + rise_of(port, RX_PKTS);

	return isnan(packets) ? rise_of(port, TX_BYTES) / 4096 : packets;
}

static bool gave_up(const struct entity *port)
{
	double failed_requests = 0;

	if (!port || !retries_counter(port))
		return false;
	vec_each(reading, &port->readings)
		if (strcmp(reading->metric->name, FAILED_REQUESTS) == 0)
			failed_requests = (double)reading->rise;
	return blame_gave_up(rise_of(port, RETRIES_EXCEEDED), rise_of(port, TIMEOUTS),
			     failed_requests);
}

/* The counter that shows the port to be a victim, or METRIC_COUNT. */
static enum metric_id sign_of_a_victim(const struct entity *port)
{
	static const enum metric_id losses[] = { TIMEOUTS, RETRANSMITS, OUT_OF_SEQUENCE };

	if (gave_up(port))
		return retries_counter(port)->metric->id;
	for (size_t i = 0; i < LENGTH(losses); i++)
		if (blame_lost_a_share(
			    rise_of(port, losses[i]),
			    rise_of(port, losses[i] == OUT_OF_SEQUENCE ? RX_PKTS : TX_PKTS)))
			return losses[i];
	return METRIC_COUNT;
}

/* One period on one node. */
struct job_view {
	const struct records *records;
	uint64_t rail_model;	      /* that of the adapters with the most bandwidth in all */
	double busiest, busiest_rail; /* the most packets that a port moved, and that a rail did */
};

static uint64_t bandwidth_of(const struct records *records, uint64_t model)
{
	uint64_t bps = 0;

	vec_each(adapter, &records->adapters)
		if (adapter->model == model && !adapter->is_virtual)
			vec_each(port, &adapter->ports)
				bps += port->is_management ? 0 : port->best_bps;
	return bps;
}

static struct job_view view_job(const struct records *records)
{
	struct job_view job = { .records = records };
	uint64_t most_bps = 0;

	vec_each(adapter, &records->adapters) {
		uint64_t bps = adapter->is_virtual ? 0 : bandwidth_of(records, adapter->model);

		if (bps > most_bps) {
			most_bps = bps;
			job.rail_model = adapter->model;
		}
	}
	vec_each(adapter, &records->adapters) {
		vec_each(port, &adapter->ports) {
			double traffic = traffic_of(port->entity);

			if (traffic > job.busiest)
				job.busiest = traffic;
			if (traffic > job.busiest_rail && adapter->model == job.rail_model)
				job.busiest_rail = traffic;
		}
	}
	return job;
}

/* A job that dies early has moved far more on its storage port, so rails compare with rails. */
static bool is_idle(const struct job_view *job, const struct adapter_record *adapter,
		    const struct port_record *port)
{
	double busiest = adapter->model == job->rail_model ? job->busiest_rail : job->busiest;

	return traffic_is_idle(traffic_of(port->entity), busiest) &&
	       sign_of_a_victim(port->entity) == METRIC_COUNT;
}

/* A job that used all other ports of a kind would also have used one that was not there for it. */
static bool used_all_like(const struct job_view *job, const struct adapter_record *lacking)
{
	size_t used = 0, idle = 0;

	vec_each(adapter, &job->records->adapters) {
		vec_each(port, &adapter->ports) {
			if (adapter == lacking || !port_is_up(port) || port->is_management ||
			    adapter->is_virtual ||
			    (lacking->model && adapter->model != lacking->model))
				continue;
			used += !is_idle(job, adapter, port);
			idle += is_idle(job, adapter, port) && !port->past.findings.count &&
				!adapter->past.findings.count;
		}
	}
	return used && !idle;
}

/* Could this be why the port moved nothing? */
static bool keeps_jobs_off(const struct finding *finding)
{
	enum rule_id id = (enum rule_id)(rule_find(finding->rule) - rules);

	if (id == RULE_flapping || id == RULE_link_errors)
		return !finding->is_older;
	return id == RULE_missing || id == RULE_unresponsive || id == RULE_down ||
	       id == RULE_init || id == RULE_gid || id == RULE_uverbs;
}

static bool concerns_job(const struct job_view *job, const struct finding *finding)
{
	if (!finding->device || !(job->busiest > 0))
		return true;
	vec_each(adapter, &job->records->adapters) {
		if (strcmp(adapter->name, finding->device) != 0)
			continue;
		/* What an adapter moved before it left or hung is unknown. */
		vec_each(port, &adapter->ports)
			if ((!finding->port || port->number == finding->port) &&
			    (port->entity ? !is_idle(job, adapter, port) : !finding->is_older))
				return true;
		if ((keeps_jobs_off(finding) || !adapter->device) && used_all_like(job, adapter))
			return true;
	}
	return false;
}

static const char *harmful_finding(struct snapshot *snapshot, bool is_older)
{
	vec_each(finding, &snapshot->findings)
		if (finding->harms_jobs && finding->is_older == is_older)
			return arena_printf(&snapshot->arena, "%s%s", finding->summary,
					    is_older ? ", which was there before" : "");
	return NULL;
}

/* The rules judge errors by the hour, but a job's may all have come in its last minute. */
static const char *link_errors_of_a_victim(struct arena *arena, const struct port_record *port)
{
	const unsigned inputs[] = { port->is_ethernet ? FEC_UNCORRECTED
						      : LINK_INPUT(LINK_SYMBOL_ERROR),
				    RX_ERRORS };
	enum metric_id sign = sign_of_a_victim(port->entity);

	if (sign == METRIC_COUNT)
		return NULL;
	/* On Ethernet, damaged packets may have been forwarded. */
	for (size_t i = 0; i < (port->is_ethernet ? 1 : LENGTH(inputs)); i++)
		if (rise_of(port->entity, inputs[i]) > TOLERATED_LINK_ERRORS)
			return arena_printf(arena, "%s %s +%.0f, and %s +%.0f",
					    entity_name(arena, port->entity), input_name(inputs[i]),
					    rise_of(port->entity, inputs[i]), metrics[sign].name,
					    rise_of(port->entity, sign));
	return NULL;
}

/* Exceeded retries come before any other sign, and then the greater rise does. */
static bool is_worse_victim(const struct entity *a, const struct entity *b)
{
	enum metric_id sign_a = sign_of_a_victim(a), sign_b = sign_of_a_victim(b);

	if ((sign_a == RETRIES_EXCEEDED) != (sign_b == RETRIES_EXCEEDED))
		return sign_a == RETRIES_EXCEEDED;
	return rise_of(a, sign_a) > rise_of(b, sign_b);
}

static const char *worst_victim(struct snapshot *snapshot)
{
	const struct entity *worst = NULL;

	vec_each(each, &snapshot->entities) {
		const struct entity *entity = *each;

		if (entity->kind != ENTITY_PORT && entity->kind != ENTITY_DEVICE)
			continue;
		if (sign_of_a_victim(entity) != METRIC_COUNT &&
		    (!worst || is_worse_victim(entity, worst)))
			worst = entity;
	}
	if (!worst)
		return NULL;

	enum metric_id sign = sign_of_a_victim(worst);

	return arena_printf(&snapshot->arena, "%s %s +%.0f", entity_name(&snapshot->arena, worst),
			    metrics[sign].name, rise_of(worst, sign));
}

/* Could this counter's rise have shown a fault of the link? */
static bool is_evidence(const struct metric *metric)
{
	return metric->id == LINK_DOWNS || metric->id == RX_ERRORS ||
	       metric->link_error == LINK_SYMBOL_ERROR || metric->link_error == LINK_RECOVERY;
}

/* A port whose driver was reloaded has lost all that it had counted; perfquery clears a part. */
static const char *gap_in_counters(struct arena *arena, const struct entity *port)
{
	const struct reading *blind = NULL;
	bool has_counters = false, has_rises = false;

	vec_each(reading, &port->readings) {
		if (reading->metric->kind != METRIC_COUNTER)
			continue;
		has_counters = true;
		has_rises |= reading_has_rise(reading);
		if (!blind && !reading_has_rise(reading) && is_evidence(reading->metric))
			blind = reading;
	}
	if (has_counters && !has_rises)
		return arena_printf(arena, "%s is new, or has been reset",
				    entity_name(arena, port));
	if (!blind)
		return NULL;
	return arena_printf(arena, "%s %s %s", entity_name(arena, port), blind->metric->name,
			    blind->is_saturated ? "is at its ceiling" : "has been reset");
}

void derive_blame(struct snapshot *snapshot, const struct config *config,
		  const struct records *records)
{
	const char *doubt = config->judges_health ? snapshot->doubt : "health is not selected";
	struct job_view job = view_job(records);

	vec_each(finding, &snapshot->findings)
		finding->harms_jobs &= concerns_job(&job, finding);

	const char *fault = harmful_finding(snapshot, false), *sign = worst_victim(snapshot);

	vec_each(adapter, &records->adapters) {
		vec_each(port, &adapter->ports) {
			fault = fault ? fault : link_errors_of_a_victim(&snapshot->arena, port);
			if (!doubt && port->entity && !is_idle(&job, adapter, port))
				doubt = gap_in_counters(&snapshot->arena, port->entity);
		}
	}
	fault = fault ? fault : harmful_finding(snapshot, true);
	if (fault)
		snapshot->blame = (struct blame){ BLAME_OWN_FAULT, fault };
	else if (doubt)
		snapshot->blame = (struct blame){ BLAME_UNKNOWN, doubt };
	else
		snapshot->blame = (struct blame){ sign ? BLAME_VICTIM : BLAME_NEITHER, sign };
}
