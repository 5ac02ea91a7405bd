#include "collect/port/port_sums.h"

bool sum_packets(const struct entities *ports, uint64_t *out)
{
	bool has_any = false;

	*out = 0;
	vec_each(port, ports) {
		const struct reading *tx = entity_reading(*port, TX_PKTS);
		const struct reading *rx = entity_reading(*port, RX_PKTS);

		if ((*port)->kind != ENTITY_PORT || (!tx && !rx))
			continue;
		if (!tx || !rx || tx->is_saturated || rx->is_saturated)
			return false;
		*out += tx->total + rx->total;
		has_any = true;
	}
	return has_any;
}
