/*
 * What RDMA netlink says of devices, ports and counters, as plain structs.
 *
 * Everything returns 0 or a negative errno, which may be a visitor's. Texts and payloads point
 * into the reply, and last until the visitor returns.
 */
#pragma once

#include <rdma/rdma_netlink.h>

#include "base/limits.h"
#include "kernel/netlink.h"

/* Newer than Linux 5.3, whose headers are the oldest that we build with. */
#define COUNTER_MASK_PID 2
#define CMD_RES_CTX_GET 22
#define CMD_STAT_GET_STATUS 24
#define ATTR_RES_CTX 86
#define ATTR_STAT_HWCOUNTER_DYNAMIC 95
#define ATTR_DRIVER_DETAILS 97
#define ATTR_RES_SUBTYPE 98
#define ATTR_PARENT_NAME 100

struct nldev_device {
	uint32_t index; /* survives a rename; a new registration gets a new one */
	uint32_t last_port;
	const char *name;
	const char *parent; /* of a sub-device; else NULL */
};

struct nldev_port {
	uint32_t state, phys_state, lid, sm_lid;
	bool has_lid;		       /* and .sm_lid, as on InfiniBand */
	char netdev[NETDEV_NAME_SIZE]; /* empty unless it is in our network namespace */
};

struct nldev_counter {
	const char *name;
	uint64_t value;
	bool has_value;
	bool optional;
};

typedef int (*counter_visitor)(void *context, const struct nldev_counter *counter);

union request nldev_device_request(uint16_t command, uint16_t flags, uint32_t device);
union request nldev_port_request(uint16_t command, uint32_t device, uint32_t port);

/* @handle gets one reply for each device, for nldev_decode_device(). */
int nldev_list_devices(struct netlink *socket, reply_handler handle, void *context);
/* One device command. */
int nldev_get_port(struct netlink *socket, uint32_t device, uint32_t port, struct nldev_port *out);
/* One device command. EINVAL may mean anything, EMSGSIZE that the port has too many counters. */
int nldev_get_counters(struct netlink *socket, uint32_t device, uint32_t port,
		       counter_visitor visit, void *context);
/* The names alone, optional ones included. No device command; needs Linux 5.16. */
int nldev_list_counters(struct netlink *socket, uint32_t device, uint32_t port,
			counter_visitor visit, void *context);
/* How many objects there are of each kind, such as "qp". No device command. */
int nldev_get_totals(struct netlink *socket, uint32_t device, counter_visitor visit, void *context);
/*
 * Has the administrator told the port to give each thread a counter set? The kernel passes the
 * answer through static variables, so on rare occasions it is that of another port.
 */
int nldev_binds_by_pid(struct netlink *socket, uint32_t device, uint32_t port, bool *out);

/* The decoders behind these, which do no I/O. */
int nldev_decode_device(struct payload payload, struct nldev_device *out);
int nldev_decode_port(struct payload payload, struct nldev_port *out);
int nldev_decode_counters(struct payload payload, counter_visitor visit, void *context);
