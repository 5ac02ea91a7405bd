/* The collector of the PCI bus, which tells a lost adapter from one that was given away. */
#pragma once

#include "collect/collector.h"
#include "kernel/pci.h"

struct pci_function {
	char address[PCI_ADDRESS_SIZE];
	uint32_t id; /* a PCI_ID() */
	bool is_infiniband;
	bool has_driver;
	bool has_rdma_device;
	bool is_bonded; /* its netdev is; a card may then keep one RDMA device for two functions */
	/*
	 * Has no RDMA device here by design: under vfio, in another namespace, or ice's in a bond.
	 */
	bool is_elsewhere;
};

struct pci_bus_batch {
	struct batch batch;
	VEC(struct pci_function) functions; /* the physical network functions */
};

extern const struct collector pci_bus_collector;
