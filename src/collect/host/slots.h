/* The collector of the PCI slots, which the firmware names as they are printed on the board. */
#pragma once

#include "collect/collector.h"

/* The slot nearest to the function whose sysfs path is @path, or "". @slots may be NULL. */
const char *slot_of(const struct batch *slots, const char *path);

extern const struct collector slots_collector;
