/* The notes of --check about a device: which counters feed each name, and how to get the rest. */
#pragma once

#include "collect/netdev/statistics.h"
#include "collect/port/port_set.h"

/* Call it after the ports and the device's @own counters have been read. */
void check_ports(const struct port_set *set, const struct counters *own);
void check_statistics(struct batch *batch, const char *netdev, const struct statistics *statistics,
		      const struct link *link);
