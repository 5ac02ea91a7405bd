#include "derive/rates.h"

/* A series has ended after this many polls without it. */
#define POLLS_UNTIL_ENDED 64

struct prev_counter {
	const struct metric *metric;
	struct counted_on source;
	uint64_t origin, value, time_ns, update;
	uint64_t offset, series_offset;
	double rate;
};

/* Counters come in the same order on every poll, so the search starts behind the last one. */
static struct prev_counter *find_prev(struct prev_series *series, const struct metric *metric,
				      size_t *cursor)
{
	for (size_t tries = series->counters.count; tries; tries--) {
		*cursor = *cursor < series->counters.count ? *cursor : 0;

		struct prev_counter *prev = &series->counters.at[(*cursor)++];

		if (prev->metric == metric)
			return prev;
	}
	return vec_add(&series->counters, (struct prev_counter){ .metric = metric })
		       ? NULL
		       : vec_last(&series->counters);
}

/*
 * After a fall a total is the counter's own again, because Prometheus takes all of it for a rise.
 * It must not get there by rising, though: after a mere step back that would be a spike.
 */
static void follow_fall(struct prev_counter *prev, uint64_t value)
{
	uint64_t last_total = prev->value + prev->offset, total = MIN(last_total, value);

	prev->offset = total - value;
	prev->series_offset = MIN(last_total + prev->series_offset, total) - total;
}

static void compare(struct prev_counter *prev, struct counted_on source, uint64_t update,
		    struct reading *reading)
{
	bool is_same_registration = prev->source.registration == source.registration;
	bool is_same_adapter = is_same_registration ||
			       (source.identity && source.identity == prev->source.identity);

	if (!is_same_adapter) {
		prev->series_offset += prev->value + prev->offset - reading->total;
		prev->offset = 0;
	} else if (prev->origin != reading->origin) {
		prev->offset += prev->value - reading->total;
	} else if (reading->total < prev->value) {
		follow_fall(prev, reading->total);
	} else if (is_same_registration && prev->time_ns < reading->time_ns) {
		reading->rise = reading->total - prev->value;
		if (prev->update + 1 == update)
			reading->value = (double)reading->rise /
					 ns_to_seconds(reading->time_ns - prev->time_ns);
	} else if (is_same_registration && prev->time_ns == reading->time_ns) {
		/* The same read again: a moving counter that is too slow to read on every poll. */
		reading->value = prev->rate;
	}
}

int rates_apply(struct rates *rates, uint64_t key, struct counted_on source,
		struct reading *readings, size_t count)
{
	struct prev_series *series = NULL;
	size_t cursor = 0;

	for (struct reading *reading = readings; reading < readings + count; reading++) {
		if (reading->metric->kind != METRIC_COUNTER)
			continue;
		series = series ? series : table_get(&rates->series, key);

		struct prev_counter *prev =
			series ? find_prev(series, reading->metric, &cursor) : NULL;

		if (!prev)
			return -ENOMEM;
		if (prev->update)
			compare(prev, source, series->updates + 1, reading);
		*prev = (struct prev_counter){ prev->metric,	 source,
					       reading->origin,	 reading->total,
					       reading->time_ns, series->updates + 1,
					       prev->offset,	 prev->series_offset,
					       reading->value };
		/* An offset is lost with the series' name, and that step must be no rise either. */
		reading->total += prev->offset;
		reading->origin += prev->offset;
		reading->series_offset = prev->series_offset;
	}
	series = series ? series : table_find(&rates->series, key);
	if (series) {
		series->updates++;
		series->poll = rates->poll;
	}
	return 0;
}

static bool has_ended(const struct rates *rates, const struct prev_series *series)
{
	return series->poll + POLLS_UNTIL_ENDED < rates->poll;
}

void rates_end_poll(struct rates *rates)
{
	size_t ended = 0;

	rates->poll++;
	vec_each(series, &rates->series)
		ended += has_ended(rates, series);
	if (ended > LIMIT_ENDED_SERIES)
		table_drop(&rates->series, old, has_ended(rates, old), vec_free(&old->counters));
}

void rates_free(struct rates *rates)
{
	vec_each(series, &rates->series)
		vec_free(&series->counters);
	table_free(&rates->series);
}
