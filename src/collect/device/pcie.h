/* The collector of the PCIe links between an adapter and its root port, and of their errors. */
#pragma once

#include "collect/collector.h"
#include "kernel/pci.h"

struct pcie_hop {
	char address[PCI_ADDRESS_SIZE]; /* of the end that is nearer to the adapter */
	struct pcie_link now;
	uint64_t bandwidth_bps;
	struct pcie_link most; /* the lower maximum of its two ends; zeros if one is unknown */
};

struct pcie_batch {
	struct batch batch;
	VEC(struct pcie_hop) hops; /* the adapter's own comes first */
	bool lacks_hop;		   /* both ends of one call their link unknown */
};

extern const struct collector pcie_collector;
