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

const struct reading *retries_counter(const struct entity *entity)
{
	const struct reading *exceeded = entity_reading(entity, RETRIES_EXCEEDED);

	/* A representor counts for a virtual function, whose owners are not this device's. */
	if (entity_has_role(entity, ROLE_REPRESENTOR))
		return NULL;
	return exceeded ? exceeded : entity_reading(entity, TIMEOUTS);
}

uint64_t retries_to_fail(const struct reading *counter)
{
	/* Seven is the highest retry count, and the one that MPI libraries and NCCL ask for. */
	return counter->metric == &metrics[TIMEOUTS] ? 7 : 1;
}

uint64_t sum_retries(const struct entities *ports, uint64_t *out)
{
	uint64_t to_fail = 0;

	*out = 0;
	vec_each(port, ports) {
		const struct reading *retries = retries_counter(*port);

		*out += retries ? retries->total : 0;
		to_fail = retries ? retries_to_fail(retries) : to_fail;
	}
	return to_fail;
}
