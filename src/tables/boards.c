#include "tables/boards.h"

#include <string.h>

#include "base/vec.h"

static const struct {
	enum pci_trait trait;
	uint16_t vendor;
	uint16_t devices[12]; /* none stands for all */
} rows[] = {
	{ PCI_IS_VIRTUAL, 0x15b3, { 0x1002, 0x1004 } }, /* mlx4 */
	{ PCI_IS_VIRTUAL,
	  0x15b3,
	  { 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3 } }, /* mlx5 */
	{ PCI_IS_VIRTUAL, 0x1414, { 0x00ba } },					/* mana */

	{ PCI_IS_EMULATED, 0x1b36, { 0 } }, /* QEMU */
	{ PCI_IS_EMULATED, 0x15ad, { 0 } }, /* VMware */
	{ PCI_IS_EMULATED, 0x1414, { 0 } }, /* Hyper-V */
	{ PCI_IS_EMULATED, 0x1d0f, { 0 } }, /* Nitro */
	{ PCI_IS_EMULATED, 0x1ae0, { 0 } }, /* Google */

	{ PCI_HAS_MADE_UP_LINK,
	  0x8086,
	  { 0x37cc, 0x37ce, 0x37cf, 0x37d0, 0x37d1, 0x37d2, 0x37d3, 0x0dda } }, /* X722 */
};

bool pci_has_trait(uint32_t id, enum pci_trait trait)
{
	for (size_t row = 0; row < LENGTH(rows); row++) {
		const uint16_t *devices = rows[row].devices;

		if (rows[row].trait != trait || rows[row].vendor != id >> 16)
			continue;
		if (!devices[0])
			return true;
		for (size_t i = 0; i < LENGTH(rows[row].devices) && devices[i]; i++)
			if (devices[i] == (uint16_t)id)
				return true;
	}
	return false;
}

bool board_is_management(const char *board_id)
{
	static const char *const boards[] = { "MT_0000001121",
					      "NVD0000000079" }; /* HGX B200, B300 */

	for (size_t i = 0; i < LENGTH(boards); i++)
		if (strcmp(boards[i], board_id) == 0)
			return true;
	return false;
}

bool driver_drops_rdma_in_bond(const char *driver)
{
	return strcmp(driver, "ice") == 0;
}
