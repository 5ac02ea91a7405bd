/* How a device is addressed, and which ports it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"

#define CLASS_DIR "sys/class/infiniband"

struct device_id {
	uint64_t key; /* one registration: a rename keeps it, registering again does not */
	bool has_netlink;
	bool is_live;		   /* the kernel's, not a saved tree's */
	uint32_t index, last_port; /* with netlink */
	char name[DEVICE_NAME_SIZE];
};

typedef int (*port_visitor)(void *context, uint32_t port);

/* Visits the ports in any order. Without netlink they come from the device's sysfs @dir. */
int device_list_ports(const struct device_id *device, int dir, port_visitor visit, void *context);
