/*
 * Reads one device's counters, over netlink where it can and from sysfs where it must. The ports
 * job and the peaks job each have one. Any call may block in the driver.
 */
#pragma once

#include <sys/types.h>

#include "job/counters.h"
#include "job/discovery.h"
#include "job/link.h"

struct port {
	uint32_t number;
	struct link link;
	struct counters counters;
	bool scanned;
	bool names_known; /* else only STAT_GET can tell whether there are hardware counters */
	struct backoff netlink_retry;
	int netlink_error;		       /* of the last STAT_GET */
	char carrier_netdev[NETDEV_NAME_SIZE]; /* whose link downs were last read */
	uint64_t carrier_offset;
};

/* Set .env, .id and .purpose; the rest starts as zeros. */
struct adapter {
	struct env *env;
	struct device_id id;
	enum purpose purpose;
	VEC(struct port) ports; /* the selected ones, in order */
	bool too_many_ports;
	unsigned scans;

	/* Between adapter_begin() and adapter_end(). */
	bool must_scan;
	struct netlink *socket; /* NULL without netlink */
	int folder;		/* opened on first use, since kept files need none */
	bool tried_folder;
	bool gone; /* it vanished or changed its name under us */

	ino_t inode; /* of the folder, once seen */
};

/* Finds the ports when they may have changed. Call adapter_end() whatever it returns. */
int adapter_begin(struct adapter *adapter);
void adapter_end(struct adapter *adapter);
void adapter_free(struct adapter *adapter);

/* The device's sysfs folder, which stays the adapter's, or a negative errno. */
int adapter_folder(struct adapter *adapter);
/* Reads a file of the port, or of the device if @port is NULL. Returns as file_read(). */
int adapter_read(struct adapter *adapter, const struct port *port, const char *folder,
		 const char *name, struct kept_file *file, char *text, size_t size);

/* Both give no samples where a shortage kept them from learning all names. */
struct samples adapter_sample_port(struct adapter *adapter, struct port *port, struct arena *arena);
struct samples adapter_sample_device(struct adapter *adapter, struct counters *counters,
				     struct arena *arena);

/* The sysfs folder in which a counter's file lies. */
const char *origin_folder(enum origin origin);
