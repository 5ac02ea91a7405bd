#include "collect/host/pci_bus.h"

#include <fnmatch.h>

#include "collect/device/pci_kind.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"
#include "tables/boards.h"

/* A class and its subclass. */
enum {
	CLASS_NETWORK = 0x02,
	CLASS_INFINIBAND = 0x0207,
	CLASS_OMNI_PATH = 0x0208,
	CLASS_INFINIBAND_BUS = 0x0c06
};

static bool passes_through(const char *driver)
{
	static const char *const globs[] = { "*vfio*", "*uio*", "pci-stub", "pciback" };

	for (size_t i = 0; i < LENGTH(globs); i++)
		if (fnmatch(globs[i], driver, 0) == 0)
			return true;
	return false;
}

static void add_function(struct batch *out, int dir, struct pci_function function, bool is_live)
{
	struct listing devices = dir_list(&out->arena, dir, "infiniband");
	char driver[NAME_MAX + 1];

	file_link_name(dir, "driver", driver, sizeof(driver));
	function.id = pci_id(out, dir, ".");
	function.has_driver = *driver;
	function.has_rdma_device = !devices.err;
	function.is_bonded = pci_netdev_master(out, dir, ".") == MASTER_BOND;
	/* The directory lasts as long as a device, but hides those of other namespaces. */
	function.is_elsewhere = passes_through(driver) ||
				(!devices.err && !*devices.names && is_live) ||
				(function.is_bonded && driver_drops_rdma_in_bond(driver));
	arena_add(&out->arena, &((struct pci_bus_batch *)out)->functions, function);
	/* Its driver may have taken the RDMA device away, and can still say why. */
	if (is_live && function.has_driver && !function.has_rdma_device && !function.is_elsewhere)
		pci_list_function(out, function.address);
}

static void read_function(struct batch *out, int bus, const char *address, bool is_live)
{
	int dir = batch_check(out, dir_open(bus, address));
	struct pci_function function = { 0 };
	uint32_t class = 0;

	sysfs_parse_hex(line_read(out, dir, "class").text, &class);
	class >>= 8;
	text_copy(function.address, sizeof(function.address), address);
	function.is_infiniband = class == CLASS_INFINIBAND || class == CLASS_OMNI_PATH ||
				 class == CLASS_INFINIBAND_BUS;
	if ((function.is_infiniband || class >> 8 == CLASS_NETWORK) &&
	    pci_kind(out, dir, ".") != PCI_VIRTUAL)
		add_function(out, dir, function, is_live);
	fd_close(dir);
}

static int collect_functions(void *state, const struct input *in, struct batch *out)
{
	int sys = env_open(in->env, "sys"), bus = dir_open(sys, "bus/pci/devices");
	bool is_live = dir_is_live(sys);

	(void)state;
	listing_each(address, dir_list(&out->arena, bus, "."))
		if (sysfs_is_pci_address(address))
			read_function(out, bus, address, is_live);
	fd_close(bus);
	fd_close(sys);
	return 0;
}

const struct collector pci_bus_collector = {
	.name = "the PCI functions",
	.per = PER_HOST,
	.cadence = CADENCE_SELDOM,
	.finds = PER_FUNCTION,
	.after = &discovery_collector,
	.batch_size = sizeof(struct pci_bus_batch),
	.is_wanted = health_is_judged,
	.collect = collect_functions,
};
