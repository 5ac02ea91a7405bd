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

/* "32.0 GT/s PCIe", and "8 GT/s" on older kernels. */
bool pci_parse_speed(const char *text, uint32_t *speed_mts);
/* "16". A function without a link of its own says 0 or 255. */
bool pci_parse_width(const char *text, uint32_t *width);
/* The count on the line that starts with TOTAL_ERR_, in one of the aer_dev_* files. */
bool pci_parse_aer_total(const char *text, uint64_t *total);

/* What the link carries in each direction, less its line encoding. */
uint64_t pcie_bandwidth_bps(struct pcie_link link);
/* Returns 1 if @path is a virtual function or a subfunction, else 0 or a negative errno. */
int pci_is_virtual(int parent, const char *path);
