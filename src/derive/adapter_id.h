#pragma once

#include "snapshot.h"

/* What an adapter is known by under any name: its PCI address, else its GUID, else "". */
static inline const char *adapter_id(const struct entity *device)
{
	const char *pci = entity_text(device, "pci");

	return *pci ? pci : entity_text(device, "node_guid");
}
