/*
 * The sources that only the health rules need. Each is a collector of its own, so that a slow
 * sensor never costs the traffic. They are not read on every poll; the rules go by the
 * last batch.
 */
#pragma once

#include <sys/param.h>

#include "collect/collector.h"
#include "kernel/pci.h"

static inline bool hardware_is_judged(const struct config *config)
{
	return config->judges_health;
}

/* A link between the adapter and its root port. */
struct pcie_hop {
	char address[PCI_ADDRESS_SIZE]; /* of the end that is nearer to the adapter */
	struct pcie_link now;
	uint64_t bandwidth_bps;
	struct pcie_link most; /* the lower maximum of its two ends; zeros if one is unknown */
};

struct pcie_batch {
	struct batch batch;
	VEC(struct pcie_hop) hops; /* the adapter's own comes first */
};

struct sensor {
	uint64_t key;
	char path[2 * NUMBER_SIZE]; /* what its files start with, as in "hwmon3/temp1" */
	bool is_module;		    /* a transceiver's */
	double celsius;
	double critical_celsius; /* NAN if it has none */
};

struct sensors_batch {
	struct batch batch;
	VEC(struct sensor) sensors;
	bool has_lost_one; /* so the directories are to be searched again */
};

/* An Ethernet port whose GID table could be read. */
struct port_gid {
	uint64_t port;
	bool is_routable, is_ipv4; /* it has such a RoCE v2 address, at .index */
	uint32_t index;
};

struct gids_batch {
	struct batch batch;
	VEC(struct port_gid) ports; /* in order */
};

/* A physical network function on the PCI bus. */
struct pci_function {
	char address[PCI_ADDRESS_SIZE];
	bool is_infiniband;
	bool has_rdma_device;
	bool is_elsewhere; /* bound to a driver such as vfio, or in another network namespace */
};

struct functions_batch {
	struct batch batch;
	VEC(struct pci_function) functions;
};

struct uverbs_batch {
	struct batch batch;
	bool is_known;
	struct keys devices; /* the hashes of the names that have an entry, sorted */
};

extern const struct collector pcie_collector, sensors_collector, gids_collector,
	functions_collector, uverbs_collector;
