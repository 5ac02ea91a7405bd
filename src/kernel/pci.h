/* What sysfs says of PCI functions and their links. The parsers change nothing for other text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds "10000:1a:00.0", as behind Intel's VMD. */
#define PCI_ADDRESS_SIZE 16

struct pcie_link {
	uint32_t speed_mts; /* megatransfers a second, on each lane */
	uint32_t width;
};

struct aer_counts {
	uint64_t total;
	uint64_t unsupported_requests; /* among them */
};

/* "32.0 GT/s PCIe", and "8 GT/s" on older kernels. */
bool pci_parse_speed(const char *text, uint32_t *speed_mts);
/* "16". A function without a link of its own says 0 or 255. */
bool pci_parse_width(const char *text, uint32_t *width);
/* One of the aer_dev_* files. */
bool pci_parse_aer(const char *text, struct aer_counts *out);

/* What the link carries in each direction, less its line encoding. */
uint64_t pcie_bandwidth_bps(struct pcie_link link);
