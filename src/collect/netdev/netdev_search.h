/* Finds a port's netdev in sysfs, for when netlink does not name it. */
#pragma once

#include "collect/port/dev_reader.h"

/*
 * Sets @netdev to a name that is valid in this sysfs, or empties it. @is_foreign says that netlink
 * has answered without one, so that the netdev is not in our own network namespace.
 */
void netdev_search(struct dev_reader *reader, uint32_t port, bool is_ethernet, bool is_foreign,
		   char netdev[NETDEV_NAME_SIZE]);
