/* What the counters of all of a device's ports come to, in one batch of theirs. */
#pragma once

#include "collect/batch.h"

/* The packets of both directions. False unless all ports that count them gave both in full. */
bool sum_packets(const struct entities *ports, uint64_t *out);

/* The counter of QPs that gave up, else the nearest that the driver has, else NULL. */
const struct reading *retries_counter(const struct entity *entity);
/* The totals of those counters. False if there is none. */
bool sum_retries(const struct entities *ports, uint64_t *out);

/* Rises of that counter belong to one storm until it has stood still for this long. */
#define STORM_CALM_NS (60 * SECOND_NS)
