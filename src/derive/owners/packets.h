/* With PacketShares, gives each group the packets that its members' PSNs show on one device. */
#pragma once

#include "derive/owners/grouper.h"

/* Also sets the activity of each of the ledger's senders. */
void attribute_packets(const struct grouper *self, const struct device_usage *device,
		       struct ledger *ledger);
