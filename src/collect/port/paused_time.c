#include "collect/port/paused_time.h"

#include <sys/param.h>

#define HIDDEN_COUNTER(name)                                                                       \
	{                                                                                          \
		(name), (name), sizeof(name) - 1, .id = METRIC_COUNT                               \
	}

static const struct {
	enum metric_id gauge;
	struct metric counter;
} ways[DIRECTIONS] = {
	{ TX_PAUSED_PERCENT, HIDDEN_COUNTER("tx_paused_us") },
	{ RX_PAUSED_PERCENT, HIDDEN_COUNTER("rx_paused_us") },
};

static struct reading *find_counter(const struct entity *port, const struct metric *counter)
{
	vec_each(reading, &port->readings)
		if (reading->metric == counter)
			return reading;
	return NULL;
}

void paused_time_add(struct entity *port, enum metric_id gauge, struct reading microseconds)
{
	microseconds.metric = &ways[gauge == ways[0].gauge ? 0 : 1].counter;
	microseconds.value = NAN;
	microseconds.is_hidden = true;

	struct reading *longest = find_counter(port, microseconds.metric);

	if (!longest)
		entity_add_reading(port, microseconds);
	else if (microseconds.total > longest->total)
		*longest = microseconds;
}

void paused_time_report(struct entity *port)
{
	for (size_t i = 0; i < DIRECTIONS; i++) {
		const struct reading *counter = find_counter(port, &ways[i].counter);

		if (counter && reading_has_rise(counter))
			entity_add_gauge(port, ways[i].gauge, MIN(counter->value / 1e4, 100));
	}
}
