/* The collector of the PCI bus, which tells a lost adapter from one that was given away. */
#pragma once

#include "collect/collector.h"
#include "kernel/pci.h"

struct pci_function {
	char address[PCI_ADDRESS_SIZE];
	bool is_infiniband;
	bool has_rdma_device;
	bool is_elsewhere; /* bound to a driver such as vfio, or in another network namespace */
};

struct pci_bus_batch {
	struct batch batch;
	VEC(struct pci_function) functions; /* the physical network functions */
};

extern const struct collector pci_bus_collector;
