/* What the counters of all of a device's ports come to, in one batch of theirs. */
#pragma once

#include "collect/batch.h"

/* The packets of both directions. False unless all ports that count them gave both in full. */
bool sum_packets(const struct entities *ports, uint64_t *out);

/* The counter of QPs that gave up, else the nearest that the driver has, else NULL. */
const struct reading *retries_counter(const struct entity *entity);
/* How far such a counter must rise before a QP may have given up. */
uint64_t retries_to_fail(const struct reading *counter);
/* The totals of those counters. Returns their retries_to_fail(), or 0 if there is none. */
uint64_t sum_retries(const struct entities *ports, uint64_t *out);

/* Rises of that counter belong to one storm until it has stood still for this long. */
#define STORM_CALM_NS (60 * SECOND_NS)
