/* Parsers for the text of sysfs files. Each returns false, and changes nothing, for other text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "4: ACTIVE", "5: LinkUp" */
bool sysfs_parse_state(const char *text, uint32_t *state);
/* "2.5 Gb/sec (1X SDR)". A rate of 0 is no rate. */
bool sysfs_parse_rate(const char *text, uint64_t *bps);
/* The width and lane speed in a rate's parentheses: "1X SDR". */
bool sysfs_parse_link_mode(const char *text, char *mode, size_t size);
/* A LID or a PCI id: "0xc", "0x15b3" */
bool sysfs_parse_hex(const char *text, uint32_t *number);
/* The directory name "hugepages-2048kB" */
bool sysfs_parse_hugepage_size(const char *name, uint64_t *bytes);
/* "0000:1a:00.0" */
bool sysfs_is_pci_address(const char *name);
