/* Takes what a poll has read of an adapter into its record. */
#pragma once

#include "derive/health/records.h"

/* For an adapter that is present. */
void record_readings(struct adapter_record *adapter, const struct poll_state *poll);
