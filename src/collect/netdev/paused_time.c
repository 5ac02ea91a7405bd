#include "collect/netdev/paused_time.h"

#include <sys/param.h>

/* A counter is named after its gauge and its source: "tx_paused_percent eth0 tx_prio3_pause...". */
void paused_time_add(struct entity *port, enum metric_id gauge, const char *netdev,
		     const char *statistic, struct reading microseconds)
{
	const char *name =
		arena_printf(port->arena, "%s %s %s", metrics[gauge].name, netdev, statistic);
	struct metric counter = { name, name, strlen(name), .id = METRIC_COUNT };

	microseconds.metric = arena_copy(port->arena, &counter, sizeof(counter));
	microseconds.value = NAN;
	microseconds.is_hidden = true;
	if (microseconds.metric)
		entity_add_reading(port, microseconds);
}

static void report(struct entity *port, enum metric_id gauge)
{
	double most_us = -1;

	vec_each(reading, &port->readings) {
		const char *name = reading->metric->name;

		if (text_take(&name, metrics[gauge].name) && *name == ' ' &&
		    reading_has_rise(reading))
			most_us = MAX(most_us, reading->value);
	}
	if (most_us >= 0)
		entity_add_gauge(port, gauge, MIN(most_us / 1e4, 100));
}

void paused_time_report(struct entity *port)
{
	report(port, TX_PAUSED_PERCENT);
	report(port, RX_PAUSED_PERCENT);
}
