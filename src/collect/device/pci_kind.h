/*
 * What sysfs says of a PCI function, at no cost to its device. The function is the directory @path
 * below @dir. @out is discarded if the process runs short of memory or descriptors.
 */
#pragma once

#include <limits.h>

#include "collect/collector.h"

enum pci_kind {
	PCI_PHYSICAL, /* or no PCI function at all */
	PCI_VIRTUAL,  /* a virtual function or subfunction of this host, which comes and goes */
	/* A virtual function that a hypervisor has given us. It is judged as an adapter is. */
	PCI_VIRTUAL_IN_GUEST,
};

enum pci_kind pci_kind(struct batch *out, int dir, const char *path);
/* A PCI_ID(), with 0 for a half that cannot be read. */
uint32_t pci_id(struct batch *out, int dir, const char *path);

enum netdev_master {
	MASTER_OTHER, /* or none */
	MASTER_BOND,
	/* The synthetic netdev, which carries on while Azure takes the function away. */
	MASTER_HYPER_V,
};

/* What any of the function's netdevs is enslaved to. */
enum netdev_master pci_netdev_master(struct batch *out, int dir, const char *path);
/* The real path of the function behind the run's device. Returns 0 or a negative errno. */
int pci_resolve(const struct input *in, char path[PATH_MAX]);
/* Makes the function at @address a subject, for a collector that .finds PER_FUNCTION. */
void pci_list_function(struct batch *out, const char *address);
