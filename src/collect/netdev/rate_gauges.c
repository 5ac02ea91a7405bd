#include "collect/netdev/rate_gauges.h"

/* A bond's speed is the sum of its members', unless it sends on one member, or on all alike. */
static double member_speed_bps(const struct entity *port)
{
	const char *mode = entity_text(port, "bond_mode");
	double bps = entity_value(port, PORT_LINK_SPEED_BPS);

	if (!*mode || strcmp(mode, "active-backup") == 0 || strcmp(mode, "broadcast") == 0)
		return bps;
	return bps / MAX(entity_value(port, PORT_BOND_LINKS_UP), 1);
}

void rate_gauge_raise(struct entity *port, enum metric_id gauge, double rate)
{
	if (!isnan(rate))
		entity_raise_gauge(port, gauge,
				   gauge == PORT_RAW_BER ? rate / member_speed_bps(port)
							 : MIN(rate / 1e4, 100));
}

/* --since files hold a hash of the name: "tx_paused_percent eth0 tx_prio3_pause_duration". */
void rate_gauge_add_total(struct entity *port, enum metric_id gauge, const char *netdev,
			  const char *statistic, struct reading total)
{
	const char *name =
		arena_printf(port->arena, "%s %s %s", metrics[gauge].name, netdev, statistic);
	struct metric counter = { name, name, strlen(name), .id = METRIC_COUNT };

	total.metric = arena_copy(port->arena, &counter, sizeof(counter));
	total.value = NAN;
	total.is_hidden = true;
	if (total.metric)
		entity_add_reading(port, total);
}

void rate_gauges_report(struct entity *port)
{
	static const enum metric_id gauges[] = { TX_PAUSED_PERCENT, RX_PAUSED_PERCENT,
						 PORT_RAW_BER };

	/* Adding a gauge may move the readings. */
	for (size_t i = 0; i < port->readings.count; i++) {
		for (size_t j = 0; port->readings.at[i].is_hidden && j < LENGTH(gauges); j++) {
			const char *name = port->readings.at[i].metric->name;

			if (text_take(&name, metrics[gauges[j]].name) && *name == ' ')
				rate_gauge_raise(port, gauges[j], port->readings.at[i].value);
		}
	}
}
