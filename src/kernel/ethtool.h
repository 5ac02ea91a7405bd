/*
 * A netdev's driver statistics. The calls take the RTNL lock and may block: workers only. They
 * return -EAGAIN if the netdev no longer has @count statistics.
 */
#pragma once

#include <stdint.h>

typedef char ethtool_name[32]; /* one of this length has no NUL */

/* Returns a socket for the calls below, or a negative errno. */
int ethtool_open(void);
/* A netdev without statistics has 0, and is no error. */
int ethtool_count_statistics(int socket, const char *netdev, uint32_t *count);
int ethtool_list_statistics(int socket, const char *netdev, uint32_t count, ethtool_name *names);
int ethtool_read_statistics(int socket, const char *netdev, uint32_t count, uint64_t *values);
