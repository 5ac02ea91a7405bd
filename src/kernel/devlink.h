/* devlink's health reporters. Asking needs no privilege, and costs no firmware command. */
#pragma once

#include "kernel/netlink.h"

/*
 * How many errors a reporter of the PCI function at @address has counted. It waits while that
 * function is being recovered. Returns -EOPNOTSUPP if the kernel, the driver or this network
 * namespace has no such reporter.
 */
int devlink_count_errors(struct netlink_stock *stock, const char *address, const char *reporter,
			 uint64_t *count);
/* The decoder behind it, which does no I/O. */
int devlink_decode_errors(struct payload payload, uint64_t *count);
