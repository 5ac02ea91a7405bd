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

struct bus_reader {
	struct pci_bus_batch *out;
	int bus;
};

static bool passes_through(const char *driver)
{
	static const char *const globs[] = { "*vfio*", "*uio*", "pci-stub", "pciback" };

	for (size_t i = 0; i < LENGTH(globs); i++)
		if (fnmatch(globs[i], driver, 0) == 0)
			return true;
	return false;
}

static int stop_at_first(void *context, const char *name)
{
	(void)context, (void)name;
	return 1;
}

static void describe(struct batch *out, int dir, struct pci_function *function)
{
	int has_entries = batch_check(out, dir_list(dir, "infiniband", stop_at_first, NULL));
	char driver[64];

	file_link_name(dir, "driver", driver, sizeof(driver));
	function->has_rdma_device = has_entries >= 0;
	/* The directory lasts as long as a device, but hides those of other namespaces. */
	function->is_elsewhere = passes_through(driver) || (has_entries == 0 && dir_is_live(dir));
}

static int read_function(void *context, const char *address)
{
	const struct bus_reader *reader = context;
	struct batch *out = &reader->out->batch;
	int dir = batch_check(out, dir_open(reader->bus, address));
	struct pci_function function = { 0 };
	uint32_t class = 0;

	sysfs_parse_hex(line_read(out, dir, "class").text, &class);
	class >>= 8;
	function.is_infiniband = class == CLASS_INFINIBAND || class == CLASS_OMNI_PATH ||
				 class == CLASS_INFINIBAND_BUS;
	if ((function.is_infiniband || class >> 8 == CLASS_NETWORK) &&
	    sysfs_is_pci_address(address) && !batch_check(out, pci_is_virtual(dir, "."))) {
		text_copy(function.address, sizeof(function.address), address);
		describe(out, dir, &function);
		arena_add(&out->arena, &reader->out->functions, function);
	}
	fd_close(dir);
	return 0;
}

static int collect_functions(void *state, const struct input *in, struct batch *out)
{
	struct bus_reader reader = { (struct pci_bus_batch *)out,
				     env_open(in->env, "sys/bus/pci/devices") };

	(void)state;
	batch_check(out, dir_list(reader.bus, ".", read_function, &reader));
	fd_close(reader.bus);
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
