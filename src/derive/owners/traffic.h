/*
 * Whose a device's bytes are. Most adapters count none by process, so the bytes between two reads
 * are exclusive to a group if no poll in that time, nor at its ends, saw another that could move
 * packets. Otherwise they are shared, and each group that was seen gets them as that.
 */
#pragma once

#include "derive/owners/grouper.h"

/* Also judges whether each of those groups is idle, so it follows attribute_packets(). */
void attribute_traffic(const struct grouper *self, const struct device_usage *device,
		       struct device_attribution *attribution);
