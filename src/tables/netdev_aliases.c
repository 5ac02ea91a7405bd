#include "tables/netdev_aliases.h"

#include <stdio.h>
#include <string.h>

#include "base/vec.h"

const struct netdev_alias netdev_aliases[] = {
	/* Its pause counters include PFC. Its carrier also falls when it is reconfigured. */
	{ "mlx5_core", "tx_pause", "tx_pause_ctrl_phy" },
	{ "mlx5_core", "rx_pause", "rx_pause_ctrl_phy" },
	{ "mlx5_core", "tx_pause_prioN", "tx_prioN_pause" },
	{ "mlx5_core", "rx_pause_prioN", "rx_prioN_pause" },
	{ "mlx5_core", "tx_paused_percent", "tx_global_pause_duration" },
	{ "mlx5_core", "rx_paused_percent", "rx_global_pause_duration" },
	{ "mlx5_core", "tx_paused_percent", "tx_prioN_pause_duration" },
	{ "mlx5_core", "rx_paused_percent", "rx_prioN_pause_duration" },
	{ "mlx5_core", "pause_storms", "tx_pause_storm_error_events" },
	{ "mlx5_core", "tx_drops", "tx_discards_phy" },
	{ "mlx5_core", "rx_drops", "rx_discards_phy" },
	{ "mlx5_core", "rx_errors", "rx_crc_errors_phy" },
	{ "mlx5_core", "fec_corrected_bits", "rx_corrected_bits_phy" },
	{ "mlx5_core", "link_downs", "link_down_events_phy" },

	{ "bnxt_en", "tx_pause", "tx_pause_frames" },
	{ "bnxt_en", "rx_pause", "rx_pause_frames" },
	{ "bnxt_en", "tx_pause", "tx_pfc_frames" },
	{ "bnxt_en", "rx_pause", "rx_pfc_frames" },
	{ "bnxt_en", "tx_pause_prioN", "tx_pfc_ena_frames_priN" },
	{ "bnxt_en", "rx_pause_prioN", "rx_pfc_ena_frames_priN" },
	{ "bnxt_en", "tx_paused_percent", "pfc_priN_tx_duration_us" },
	{ "bnxt_en", "rx_paused_percent", "pfc_priN_rx_duration_us" },
	{ "bnxt_en", "rx_errors", "rx_fcs_err_frames" },
	{ "bnxt_en", "fec_corrected_bits", "rx_corrected_bits" },

	{ "ice", "tx_pause", "link_xoff_tx.nic" },
	{ "ice", "rx_pause", "link_xoff_rx.nic" },
	{ "ice", "tx_pause", "tx_priority_N_xoff.nic" },
	{ "ice", "rx_pause", "rx_priority_N_xoff.nic" },
	{ "ice", "tx_pause_prioN", "tx_priority_N_xoff.nic" },
	{ "ice", "rx_pause_prioN", "rx_priority_N_xoff.nic" },
	{ "ice", "rx_errors", "rx_crc_errors.nic" },

	{ "ionic", "tx_pause", "frames_tx_pause" },
	{ "ionic", "rx_pause", "frames_rx_pause" },
	{ "ionic", "tx_pause", "frames_tx_pripause" },
	{ "ionic", "rx_pause", "frames_rx_pripause" },
	{ "ionic", "rx_paused_percent", "rx_pause_1us_count" },
	{ "ionic", "tx_paused_percent", "tx_pripause_N_1us_count" },
	{ "ionic", "rx_paused_percent", "rx_pripause_N_1us_count" },
	{ "ionic", "rx_errors", "frames_rx_bad_fcs" },
};

const size_t netdev_alias_count = LENGTH(netdev_aliases);

const struct metric *netdev_alias_match(const struct netdev_alias *row, const char *statistic)
{
	const char *pattern = row->statistic;
	char priority[2] = "", name[64];

	for (; *pattern; pattern++, statistic++) {
		if (*pattern == 'N' && *statistic >= '0' && *statistic <= '7')
			priority[0] = *statistic;
		else if (*pattern != *statistic)
			return NULL;
	}
	snprintf(name, sizeof(name), "%.*s%s", (int)strcspn(row->metric, "N"), row->metric,
		 strchr(row->metric, 'N') ? priority : "");
	return *statistic ? NULL : metric_find(name);
}

bool netdev_alias_feeds(const struct metric *metric)
{
	for (size_t row = 0; row < netdev_alias_count; row++)
		if (strcmp(netdev_aliases[row].metric, metric->name) == 0)
			return true;
	return metric->scope == SCOPE_NETDEV;
}
