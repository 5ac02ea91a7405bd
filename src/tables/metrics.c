#include "tables/metrics.h"

#include <string.h>

const struct metric metrics[METRIC_COUNT] = {
#define METRIC(id, name, kind, scope, flags, unit, help)                                           \
	{ name, name, sizeof(name) - 1, unit, help, id, METRIC_##kind, SCOPE_##scope, flags },
#include "tables/metrics.def"
#undef METRIC
};

const struct direction directions[DIRECTIONS] = {
	{ "TX", TX_BYTES, TX_PKTS, PORT_TX_PERCENT, PORT_TX_PEAK_BPS, GROUP_EXCLUSIVE_TX_BYTES },
	{ "RX", RX_BYTES, RX_PKTS, PORT_RX_PERCENT, PORT_RX_PEAK_BPS, GROUP_EXCLUSIVE_RX_BYTES },
};

const struct metric *metric_find(const char *name)
{
	for (size_t id = 0; id < METRIC_COUNT; id++)
		if (strcmp(metrics[id].name, name) == 0)
			return &metrics[id];
	return NULL;
}
