/* What is known of particular boards and PCI functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PCI_ID(vendor, device) ((uint32_t)(vendor) << 16 | (device))

enum pci_trait {
	PCI_IS_VIRTUAL,	     /* only its id tells so inside a virtual machine */
	PCI_IS_EMULATED,     /* a hypervisor's, as are the links of such a bridge */
	PCI_HAS_MADE_UP_LINK /* part of a chipset, whatever its PCIe link is said to be */
};

/* @id is a PCI_ID(). */
bool pci_has_trait(uint32_t id, enum pci_trait trait);
/* Do this board's ports manage NVLink switches, and carry no job's traffic? */
bool board_is_management(const char *board_id);
/* Does this driver unregister its RDMA devices while their ports are in a bond? */
bool driver_drops_rdma_in_bond(const char *driver);
