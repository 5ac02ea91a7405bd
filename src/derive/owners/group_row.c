#include "derive/owners/group_row.h"

#include <math.h>

/* An idle device's weight in report_counter(): so small that it counts only if all are idle. */
#define IDLE_RATE 1e-9

struct row_counter {
	const struct metric *metric;
	uint64_t total;
	uint64_t reported_total, reported_ns; /* 0 until it has been reported */
	double rates, weighted_ns;	      /* this poll's sums of rate, and of rate times time */
	bool is_saturated;		      /* one of its sources is, in this poll */
	bool must_restart;
};

void row_begin(struct group_row *row, struct arena *arena)
{
	row->entity = (struct entity){ .arena = arena };
	row->is_present = row->has_psn_gap = row->has_new_share = row->has_unknown_share = false;
	row->bytes_lag = row->qp_counters_lag = false;
	row->activity = ACTIVITY_NONE;
	row->packet_rate = row->device_packet_rate = 0;
	vec_each(counter, &row->counters) {
		counter->rates = counter->weighted_ns = 0;
		counter->is_saturated = false;
	}
}

struct row_counter *row_counter(struct group_row *row, const struct metric *metric)
{
	vec_each(counter, &row->counters)
		if (counter->metric == metric)
			return counter;
	row->entity.arena->failed |=
		vec_add(&row->counters, (struct row_counter){ .metric = metric }) != 0;
	return row->entity.arena->failed ? NULL : vec_last(&row->counters);
}

void row_credit(struct row_counter *counter, const struct delta *delta)
{
	double rate = delta->rate > 0 ? delta->rate : IDLE_RATE;

	counter->total += delta->amount + (counter->reported_ns ? 0 : delta->initial);
	counter->is_saturated |= delta->is_saturated;
	counter->rates += rate;
	counter->weighted_ns += rate * (double)delta->time_ns;
}

/*
 * The devices behind a total were read at different times. With steady traffic, the total is
 * exactly that at the mean of those times, weighted by the devices' rates.
 */
static void report_counter(struct entity *entity, struct row_counter *counter, uint64_t time_ns)
{
	struct reading reading = { counter->metric, NAN, counter->total, .time_ns = time_ns };

	if (counter->rates > 0)
		reading.time_ns = (uint64_t)(counter->weighted_ns / counter->rates);
	/* A last report cannot wait for the next poll. */
	if (entity->departed && reading.time_ns <= counter->reported_ns)
		reading.time_ns = MAX(time_ns, counter->reported_ns + MS_NS);
	if (counter->reported_ns && reading.time_ns <= counter->reported_ns)
		return;
	if (counter->must_restart) {
		reading.total = counter->total = 0;
		counter->must_restart = false;
	} else if (counter->reported_ns) {
		reading.rise = counter->total - counter->reported_total;
		reading.value = (double)reading.rise /
				ns_to_seconds(reading.time_ns - counter->reported_ns);
	}
	entity_add_reading(entity, reading);
	counter->reported_total = counter->total;
	counter->reported_ns = reading.time_ns;
}

static bool is_reportable(const struct group_row *row, const struct metric *metric)
{
	if (metric->flags & SHARES)
		return row->is_present && !row->has_psn_gap;
	/* A total that is behind would show a lull now, and a spike when it catches up. */
	return metric->scope == SCOPE_GROUP ? !row->bytes_lag
					    : row->is_present && !row->qp_counters_lag;
}

static void report_counters(struct group_row *row, struct entity *entity, uint64_t time_ns)
{
	vec_each(counter, &row->counters) {
		/* A total that went on after a gap would give a store too low a rate across it. */
		if (counter->metric->flags & SHARES && row->has_psn_gap) {
			counter->total = 0;
			counter->must_restart = counter->reported_ns;
		}
		if (is_reportable(row, counter->metric) && !counter->is_saturated)
			report_counter(entity, counter, time_ns);
	}
}

static void add_traffic_gauges(struct group_row *row, uint64_t time_ns)
{
	bool is_still = row->activity == ACTIVITY_STILL;

	if (!row->still_since_ns || (!is_still && row->activity != ACTIVITY_PENDING))
		row->still_since_ns = time_ns;
	if (is_still || row->activity == ACTIVITY_MOVED)
		entity_add_gauge(&row->entity, GROUP_IDLE_SECONDS,
				 ns_to_seconds(time_ns - row->still_since_ns));
	if (row->has_new_share && !row->has_unknown_share && row->device_packet_rate > 0)
		entity_add_gauge(&row->entity, GROUP_PACKET_SHARE_PERCENT,
				 MIN(100, 100 * row->packet_rate / row->device_packet_rate));
}

struct entity *row_report(struct group_row *row, struct snapshot *snapshot, enum entity_kind kind)
{
	struct entity *entity = entity_new(&snapshot->entities, &snapshot->arena, kind);

	if (row->is_present)
		add_traffic_gauges(row, snapshot->time_ns);
	entity->readings = row->entity.readings;
	entity->departed = !row->is_present;
	vec_each(gauge, &entity->readings)
		row->sent[gauge->metric->id / 64] |= UINT64_C(1) << gauge->metric->id % 64;
	for (enum metric_id id = 0; entity->departed && id < METRIC_COUNT; id++)
		if (row->sent[id / 64] >> id % 64 & 1)
			entity_add_gauge(entity, id, 0);
	report_counters(row, entity, snapshot->time_ns);
	return entity;
}

void row_free(struct group_row *row)
{
	vec_free(&row->counters);
}
