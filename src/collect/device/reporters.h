/*
 * The collector of devlink's health reporters. Its subject is a PCI function, so it goes on while
 * the RDMA device is gone. Each batch has one entity, which derive/ merges into the device's.
 */
#pragma once

#include "collect/collector.h"

extern const struct collector reporters_collector;
