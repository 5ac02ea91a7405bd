#include "tables/metrics.h"

#include <string.h>

const struct metric metrics[METRIC_COUNT] = {
#define METRIC(id, name, kind, scope, flags, unit, help)                                           \
	{ name, name,	       sizeof(name) - 1, unit,	help,                                      \
	  id,	METRIC_##kind, SCOPE_##scope,	 flags, NO_LINK_ERROR },
#include "tables/metrics.def"
#undef METRIC
};

const struct direction directions[DIRECTIONS] = {
	{ "TX", TX_BYTES, TX_PKTS, PORT_TX_PERCENT, PORT_TX_PEAK_BPS, GROUP_EXCLUSIVE_TX_BYTES,
	  GROUP_SHARED_TX_BYTES },
	{ "RX", RX_BYTES, RX_PKTS, PORT_RX_PERCENT, PORT_RX_PEAK_BPS, GROUP_EXCLUSIVE_RX_BYTES,
	  GROUP_SHARED_RX_BYTES },
};

const struct distress_sign distress_signs[DISTRESS_SIGNS] = {
	{ "timeouts", TIMEOUTS, GROUP_DEVICE_TIMEOUTS },
	{ "tx_pause", TX_PAUSE, GROUP_DEVICE_TX_PAUSE },
	{ "ecn_marked", ECN_MARKED, GROUP_DEVICE_ECN_MARKED },
	{ "port_xmit_wait", METRIC_COUNT, GROUP_DEVICE_XMIT_WAIT },
};

const struct metric *metric_find(const char *name)
{
	for (size_t id = 0; id < METRIC_COUNT; id++)
		if (strcmp(metrics[id].name, name) == 0)
			return &metrics[id];
	return NULL;
}

const char *const link_error_names[LINK_ERRORS] = {
	[LINK_SYMBOL_ERROR] = "symbol_error",
	[LINK_RECOVERY] = "link_error_recovery",
	[LINK_DOWNED] = "link_downed",
	[LINK_RCV_ERRORS] = "port_rcv_errors",
	[LINK_INTEGRITY_ERRORS] = "local_link_integrity_errors",
	[LINK_BUFFER_OVERRUNS] = "excessive_buffer_overrun_errors",
};

enum link_error link_error_find(const char *name)
{
	for (enum link_error error = NO_LINK_ERROR + 1; error < LINK_ERRORS; error++)
		if (strcmp(link_error_names[error], name) == 0)
			return error;
	return NO_LINK_ERROR;
}
