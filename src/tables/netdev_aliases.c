#include "tables/netdev_aliases.h"

#include <string.h>

#include "base/text.h"
#include "base/vec.h"

const struct netdev_alias netdev_aliases[] = {
	/* Its pause counters include PFC. Its carrier also falls when it is reconfigured. */
	{ "mlx5_core", "tx_pause", "tx_pause_ctrl_phy", ALIAS_SMALL },
	{ "mlx5_core", "rx_pause", "rx_pause_ctrl_phy", ALIAS_SMALL },
	{ "mlx5_core", "tx_pause_prioN", "tx_prioN_pause", 0 },
	{ "mlx5_core", "rx_pause_prioN", "rx_prioN_pause", 0 },
	{ "mlx5_core", "tx_paused_percent", "tx_global_pause_duration", 0 },
	{ "mlx5_core", "rx_paused_percent", "rx_global_pause_duration", 0 },
	{ "mlx5_core", "tx_paused_percent", "tx_prioN_pause_duration", 0 },
	{ "mlx5_core", "rx_paused_percent", "rx_prioN_pause_duration", 0 },
	{ "mlx5_core", "pause_storms", "tx_pause_storm_error_events", 0 },
	{ "mlx5_core", "tx_drops", "tx_discards_phy", 0 },
	{ "mlx5_core", "rx_drops", "rx_discards_phy", 0 },
	{ "mlx5_core", "rx_errors", "rx_crc_errors_phy", 0 },
	{ "mlx5_core", "fec_corrected_bits", "rx_corrected_bits_phy", ALIAS_SMALL },
	{ "mlx5_core", "link_downs", "link_down_events_phy", 0 },
	{ "mlx5_core", "raw_ber", "rx_corrected_bits_phy", 0 },
	{ "mlx5_core", "fec_uncorrected", "rx_pcs_symbol_err_phy", 0 },
	{ "mlx5_core", "fec_uncorrected", "rx_symbol_err_phy", ALIAS_FALLBACK },
	{ "mlx5_core", "pcie_stalled_seconds", "outbound_pci_stalled_rd_events", 0 },
	{ "mlx5_core", "pcie_stalled_seconds", "outbound_pci_stalled_wr_events", 0 },
	/* It lists only the priorities that have PFC. The second row says that there are none. */
	{ "mlx5_core", "pfc_priorities", "rx_prioN_pause", 0 },
	{ "mlx5_core", "pfc_priorities", "rx_pause_ctrl_phy", ALIAS_FALLBACK },

	{ "bnxt_en", "tx_pause", "tx_pause_frames", 0 },
	{ "bnxt_en", "rx_pause", "rx_pause_frames", 0 },
	{ "bnxt_en", "tx_pause", "tx_pfc_frames", 0 },
	{ "bnxt_en", "rx_pause", "rx_pfc_frames", 0 },
	{ "bnxt_en", "tx_pause_prioN", "tx_pfc_ena_frames_priN", 0 },
	{ "bnxt_en", "rx_pause_prioN", "rx_pfc_ena_frames_priN", 0 },
	{ "bnxt_en", "tx_paused_percent", "pfc_priN_tx_duration_us", 0 },
	{ "bnxt_en", "rx_paused_percent", "pfc_priN_rx_duration_us", 0 },
	{ "bnxt_en", "rx_errors", "rx_fcs_err_frames", 0 },
	{ "bnxt_en", "fec_corrected_bits", "rx_corrected_bits", 0 },
	{ "bnxt_en", "raw_ber", "rx_corrected_bits", 0 },
	{ "bnxt_en", "fec_uncorrected", "rx_fec_uncorrectable_blocks", 0 },
	{ "bnxt_en", "fec_uncorrected", "rx_pcs_symbol_err", ALIAS_FALLBACK },
	{ "bnxt_en", "link_downs", "link_down_events", 0 },

	{ "ice", "tx_pause", "link_xoff_tx.nic", 0 },
	{ "ice", "rx_pause", "link_xoff_rx.nic", 0 },
	{ "ice", "tx_pause", "tx_priority_N_xoff.nic", 0 },
	{ "ice", "rx_pause", "rx_priority_N_xoff.nic", 0 },
	{ "ice", "tx_pause_prioN", "tx_priority_N_xoff.nic", 0 },
	{ "ice", "rx_pause_prioN", "rx_priority_N_xoff.nic", 0 },
	{ "ice", "rx_errors", "rx_crc_errors.nic", 0 },

	{ "ionic", "tx_pause", "frames_tx_pause", 0 },
	{ "ionic", "rx_pause", "frames_rx_pause", 0 },
	{ "ionic", "tx_pause", "frames_tx_pripause", 0 },
	{ "ionic", "rx_pause", "frames_rx_pripause", 0 },
	{ "ionic", "rx_paused_percent", "rx_pause_1us_count", 0 },
	{ "ionic", "tx_paused_percent", "tx_pripause_N_1us_count", 0 },
	{ "ionic", "rx_paused_percent", "rx_pripause_N_1us_count", 0 },
	{ "ionic", "rx_errors", "frames_rx_bad_fcs", 0 },
};

const size_t netdev_alias_count = LENGTH(netdev_aliases);

const struct metric *netdev_alias_match(const struct netdev_alias *row, const char *statistic,
					int *priority)
{
	const char *pattern = row->statistic;
	char name[64];

	*priority = -1;
	for (; *pattern; pattern++, statistic++) {
		if (*pattern == 'N' && *statistic >= '0' && *statistic <= '7')
			*priority = *statistic - '0';
		else if (*pattern != *statistic)
			return NULL;
	}
	if (*statistic)
		return NULL;
	text_copy(name, sizeof(name), row->metric);
	if (strchr(name, 'N'))
		*strchr(name, 'N') = (char)('0' + *priority);
	return metric_find(name);
}

bool netdev_alias_feeds(const struct metric *metric)
{
	for (size_t row = 0; row < netdev_alias_count; row++)
		if (strcmp(netdev_aliases[row].metric, metric->name) == 0)
			return true;
	return metric->scope == SCOPE_NETDEV;
}
