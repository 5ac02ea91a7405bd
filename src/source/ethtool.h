/* A netdev's pause statistics. The calls take the RTNL lock and may block: workers only. */
#pragma once

#include <linux/ethtool.h>
#include <stdbool.h>
#include <stdint.h>

#include "tables/metrics.h"

/* Where the pause metrics stand among one netdev's statistics. All zeros is "not known yet". */
struct pause_layout {
	uint32_t statistics;
	uint32_t position[PAUSE_COUNT]; /* by metric from TX_PAUSE on; from 1, and 0 for none */
	char name[PAUSE_COUNT][ETH_GSTRING_LEN + 1]; /* the driver's */
};

/* Returns a socket for the calls below, or a negative errno. */
int ethtool_open(void);
/* Does the netdev of this name in our namespace have the @address that sysfs shows? */
bool ethtool_has_address(int socket, const char *netdev, const char *address);
/*
 * Fills the @values for which @layout, brought up to date first, has a position.
 * A netdev without statistics has none, and is no error.
 */
int ethtool_read_pause(int socket, const char *netdev, struct pause_layout *layout,
		       uint64_t values[PAUSE_COUNT]);
