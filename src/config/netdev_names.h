/* Lets a netdev's name, such as ib0, stand for its port in Device and ExcludeDevice. */
#pragma once

#include "config/config.h"

/* Rewrites such patterns as DEV:PORT, from sysfs files that ask no driver. Returns 0 or -ENOMEM. */
int netdev_names_resolve(struct config *config);
