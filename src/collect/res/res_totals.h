/* How many objects of each kind a device has. That costs no command. */
#pragma once

#include "collect/collector.h"

extern const struct collector res_totals_collector;

/* One total of that collector's @batch; UINT64_MAX if the batch is NULL or lacks it. */
uint64_t res_total(const struct batch *batch, enum metric_id id);
