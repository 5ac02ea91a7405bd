/* What the counters of all of a device's ports come to, in one batch of theirs. */
#pragma once

#include "collect/batch.h"

/* The packets of both directions. False unless all ports that count them gave both in full. */
bool sum_packets(const struct entities *ports, uint64_t *out);
