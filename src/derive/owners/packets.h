/* With PacketShares, gives each group the packets that its members' PSNs show on one device. */
#pragma once

#include "derive/owners/grouper.h"

/* Also sets the activity of each group in attribution->psn_totals. */
void attribute_packets(const struct grouper *self, const struct device_usage *device,
		       struct device_attribution *attribution);
