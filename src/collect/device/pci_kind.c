#include "collect/device/pci_kind.h"

#include <stdio.h>

#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"
#include "tables/boards.h"

uint32_t pci_id(struct batch *out, int dir, const char *path)
{
	uint32_t vendor = 0, device = 0;

	sysfs_parse_hex(line_read(out, dir, "%s/vendor", path).text, &vendor);
	sysfs_parse_hex(line_read(out, dir, "%s/device", path).text, &device);
	return PCI_ID(vendor, (uint16_t)device);
}

enum pci_kind pci_kind(struct batch *out, int dir, const char *path)
{
	int function = batch_check(out, dir_open(dir, path));
	/* A virtual function that is being removed loses its physfn link before its other files. */
	bool is_virtual = file_exists(function, "physfn") || file_exists(function, "sfnum") ||
			  file_exists(function, "sriov_vf_msix_count");

	fd_close(function);
	if (is_virtual)
		return PCI_VIRTUAL;
	return pci_has_trait(pci_id(out, dir, path), PCI_IS_VIRTUAL) ? PCI_VIRTUAL_IN_GUEST
								     : PCI_PHYSICAL;
}

static enum netdev_master master_of(int netdevs, const char *netdev)
{
	char path[NAME_MAX + 32], driver[NAME_MAX + 1];

	snprintf(path, sizeof(path), "%s/master/bonding", netdev);
	if (file_exists(netdevs, path))
		return MASTER_BOND;
	snprintf(path, sizeof(path), "%s/master/device/driver", netdev);
	file_link_name(netdevs, path, driver, sizeof(driver));
	return strcmp(driver, "hv_netvsc") == 0 ? MASTER_HYPER_V : MASTER_OTHER;
}

enum netdev_master pci_netdev_master(struct batch *out, int dir, const char *path)
{
	int function = dir_open(dir, path), netdevs = dir_open(function, "net");
	enum netdev_master master = MASTER_OTHER;

	listing_each(netdev, dir_list(&out->arena, netdevs, "."))
		if (master == MASTER_OTHER)
			master = master_of(netdevs, netdev);
	fd_close(netdevs);
	fd_close(function);
	return master;
}

int pci_resolve(const struct input *in, char path[PATH_MAX])
{
	char link[PATH_MAX];

	snprintf(link, sizeof(link), "%s/" CLASS_DIR "/%s/device", env_root(in->env),
		 in->device.name);
	return realpath(link, path) ? 0 : -errno;
}

void pci_list_function(struct batch *out, const char *address)
{
	struct device_id function = { hash_text(address), .is_live = true };

	text_copy(function.name, sizeof(function.name), address);
	arena_add(&out->arena, &out->devices, function);
}
