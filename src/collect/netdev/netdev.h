/* The collector of what the netdevs of a device's Ethernet ports tell. */
#pragma once

#include "collect/collector.h"

extern const struct collector netdev_collector;
