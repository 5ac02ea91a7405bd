/* Which network namespace a sysfs shows. */
#pragma once

#include "base/arena.h"

/*
 * Returns 1 if the netdev whose sysfs directory is @dir is the one that our namespace calls @name,
 * else 0 or a negative errno.
 */
int netns_has_netdev(int dir, const char *name);
/* Returns 1 if the sysfs at @sys is provably that of the first, else 0 or a negative errno. */
int netns_sysfs_is_first(struct arena *arena, int sys);
