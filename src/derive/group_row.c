#include "derive/group_row.h"

#include <math.h>

/* The weight of an idle device, whose time then counts only where all devices are idle. */
#define IDLE_RATE 1e-9

struct row_counter {
	const struct metric *metric;
	uint64_t total;
	uint64_t reported_total, reported_ns; /* 0 until it has been reported */
	double rates, weighted_ns;	      /* this poll's sums of rate, and of rate times time */
};

void row_begin(struct group_row *row, struct arena *arena)
{
	row->entity = (struct entity){ .arena = arena };
	row->is_present = row->bytes_lag = row->qp_counters_lag = false;
	vec_each(counter, &row->counters)
		counter->rates = counter->weighted_ns = 0;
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
	if (counter->reported_ns && reading.time_ns <= counter->reported_ns)
		return;
	if (counter->reported_ns) {
		reading.rise = counter->total - counter->reported_total;
		reading.value = (double)reading.rise /
				ns_to_seconds(reading.time_ns - counter->reported_ns);
	}
	entity_add_reading(entity, reading);
	counter->reported_total = counter->total;
	counter->reported_ns = reading.time_ns;
}

struct entity *row_report(struct group_row *row, struct snapshot *snapshot, enum entity_kind kind)
{
	struct entity *entity = entity_new(&snapshot->entities, &snapshot->arena, kind);

	entity->readings = row->entity.readings;
	entity->departed = !row->is_present;
	vec_each(gauge, &entity->readings)
		row->sent[gauge->metric->id / 64] |= UINT64_C(1) << gauge->metric->id % 64;
	for (enum metric_id id = 0; entity->departed && id < METRIC_COUNT; id++)
		if (row->sent[id / 64] >> id % 64 & 1)
			entity_add_gauge(entity, id, 0);
	/* A total that is behind would show a lull now, and a spike when it catches up. */
	vec_each(counter, &row->counters)
		if (row->is_present &&
		    !(counter->metric->scope == SCOPE_GROUP ? row->bytes_lag
							    : row->qp_counters_lag))
			report_counter(entity, counter, snapshot->time_ns);
	return entity;
}

void row_free(struct group_row *row)
{
	vec_free(&row->counters);
}
