#include "collect/host/pci_bus.h"

#include <fnmatch.h>

#include "collect/host/discovery.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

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

static void add_function(struct batch *out, int dir, const char *address, bool is_infiniband)
{
	struct listing devices = dir_list(&out->arena, dir, "infiniband");
	struct pci_function function = { .is_infiniband = is_infiniband,
					 .has_rdma_device = !devices.err };
	char driver[64];

	text_copy(function.address, sizeof(function.address), address);
	file_link_name(dir, "driver", driver, sizeof(driver));
	/* The directory lasts as long as a device, but hides those of other namespaces. */
	function.is_elsewhere =
		passes_through(driver) || (!devices.err && !*devices.names && dir_is_live(dir));
	arena_add(&out->arena, &((struct pci_bus_batch *)out)->functions, function);
}

static void read_function(struct batch *out, int bus, const char *address)
{
	int dir = batch_check(out, dir_open(bus, address));
	uint32_t class = 0;

	sysfs_parse_hex(line_read(out, dir, "class").text, &class);
	class >>= 8;

	bool is_infiniband = class == CLASS_INFINIBAND || class == CLASS_OMNI_PATH ||
			     class == CLASS_INFINIBAND_BUS;

	if ((is_infiniband || class >> 8 == CLASS_NETWORK) &&
	    !batch_check(out, pci_is_virtual(dir, ".")))
		add_function(out, dir, address, is_infiniband);
	fd_close(dir);
}

static int collect_functions(void *state, const struct input *in, struct batch *out)
{
	int bus = env_open(in->env, "sys/bus/pci/devices");

	(void)state;
	listing_each(address, dir_list(&out->arena, bus, "."))
		if (sysfs_is_pci_address(address))
			read_function(out, bus, address);
	fd_close(bus);
	return 0;
}

const struct collector pci_bus_collector = {
	.name = "the PCI functions",
	.per = PER_HOST,
	.cadence = CADENCE_SELDOM,
	.after = &discovery_collector,
	.batch_size = sizeof(struct pci_bus_batch),
	.is_wanted = health_is_judged,
	.collect = collect_functions,
};
