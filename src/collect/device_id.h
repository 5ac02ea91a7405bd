/* How a device is addressed, and which ports it has. */
#pragma once

#include "base/arena.h"
#include "base/keys.h"
#include "config/config.h"

struct device_id {
	uint64_t key; /* one registration: a rename keeps it, registering again does not */
	bool has_netlink;
	bool is_live;		   /* the kernel's, not a saved tree's */
	uint32_t index, last_port; /* with netlink */
	char name[DEVICE_NAME_SIZE];
	char parent[KERNEL_DEVICE_NAME_SIZE]; /* if netlink says that it is a sub-device */
};

/* The selected ports, in order. Without netlink they are found in the device's sysfs @dir. */
struct keys device_list_ports(const struct device_id *device, const struct config *config, int dir,
			      struct arena *arena);
