/* With --since: was the network at fault in that period, and if so, was it this node? */
#pragma once

#include "snapshot.h"

/* Sets the snapshot's blame. Call it after derive_health(), while it has all its readings. */
void derive_blame(struct snapshot *snapshot, const struct config *config);
