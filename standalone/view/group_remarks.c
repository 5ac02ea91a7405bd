#include "view/group_remarks.h"

#include <inttypes.h>
#include <math.h>

#define KIB 1024.0
#define MIB (1024 * KIB)
#define SMALL_MEMLOCK_BYTES (1024 * MIB)
/* Jobs compute between their messages, so a shorter silence is not worth a remark. */
#define NOTABLE_IDLE_SECONDS 60

static void remark_on_bytes(struct grid *grid, const char *whose, double tx, double rx)
{
	if (tx > 0 || rx > 0)
		grid_remark(grid, "%s: TX %.2f Gb/s, RX %.2f Gb/s", whose,
			    tx > 0 ? tx * 8 / 1e9 : 0, rx > 0 ? rx * 8 / 1e9 : 0);
}

void remark_on_traffic(struct grid *grid, const struct entity *group)
{
	remark_on_bytes(grid, "sole user", entity_value(group, GROUP_EXCLUSIVE_TX_BYTES),
			entity_value(group, GROUP_EXCLUSIVE_RX_BYTES));
	remark_on_bytes(grid, "shared", entity_value(group, GROUP_SHARED_TX_BYTES),
			entity_value(group, GROUP_SHARED_RX_BYTES));
}

void remark_on_activity(struct grid *grid, const struct entity *group)
{
	double share = entity_value(group, GROUP_PACKET_SHARE_PERCENT);
	double idle_seconds = entity_value(group, GROUP_IDLE_SECONDS);

	if (!isnan(share))
		grid_remark(grid, "%.0f%% of the packets", share);
	if (idle_seconds >= NOTABLE_IDLE_SECONDS)
		grid_remark(grid, "idle for %.0f s", idle_seconds);
}

void remark_on_memlock_limit(struct grid *grid, const struct entity *group)
{
	double limit = entity_value(group, GROUP_MEMLOCK_LIMIT_BYTES);

	if (limit < SMALL_MEMLOCK_BYTES)
		grid_remark(grid, "memlock limit only %.0f%s", limit / (limit < MIB ? KIB : MIB),
			    limit < MIB ? "K" : "M");
}

void remark_on_peer(struct grid *grid, const struct entity *qp)
{
	const struct label *address = entity_label(qp, "peer_addr");
	const struct label *port = entity_label(qp, "peer_port");

	if (address && port)
		grid_remark(grid, "peer %s port %" PRIu64, address->text, port->number);
}
