/*
 * A netdev's driver statistics. The calls take the RTNL lock and may block: workers only. They
 * return -EAGAIN if the netdev no longer has @count statistics.
 */
#pragma once

#include <net/if.h>
#include <stdint.h>

typedef char ethtool_name[32]; /* one of this length has no NUL */

/* Sends any of the socket ioctls about a netdev. Returns 0 or a negative errno. */
int netdev_ioctl(const char *netdev, unsigned long command, struct ifreq *request);
/*
 * Sleeps while another holds the lock, and reaches no adapter. Call it before reading a netdev's
 * `speed` or `phys_port_name`: those reads spin instead, and /proc then does not tell why.
 */
void ethtool_await_rtnl(void);
/* A netdev without statistics has 0, and is no error. */
int ethtool_count_statistics(const char *netdev, uint32_t *count);
int ethtool_list_statistics(const char *netdev, uint32_t count, ethtool_name *names);
int ethtool_read_statistics(const char *netdev, uint32_t count, uint64_t *values);
