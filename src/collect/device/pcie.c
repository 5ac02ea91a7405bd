#include "collect/device/pcie.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

#define MOST_ENDS 16

/* A PCI function at one end of a link. What could not be read is zeros. */
struct link_end {
	char address[PCI_ADDRESS_SIZE];
	struct pcie_link now, most;
};

/* A function without a link of its own has an "Unknown" speed. */
static struct pcie_link read_link(struct batch *out, struct entity *device, int dir,
				  const char *which)
{
	struct line speed = line_read(out, dir, "%s_link_speed", which);
	struct line width = line_read(out, dir, "%s_link_width", which);
	struct pcie_link link;

	if (is_unreadable(speed.err) || is_unreadable(width.err))
		entity_add_unreadable(device, &metrics[DEVICE_PCIE_BANDWIDTH_BPS]);
	if (!pci_parse_speed(speed.text, &link.speed_mts) ||
	    !pci_parse_width(width.text, &link.width))
		return (struct pcie_link){ 0 };
	return link;
}

/* A hypervisor's bridges make up their links. */
static bool is_emulated(struct batch *out, int dir)
{
	static const uint32_t vendors[] = { 0x1b36 /* QEMU */, 0x15ad /* VMware */,
					    0x1414 /* Hyper-V */, 0x1d0f /* Nitro */,
					    0x1ae0 /* Google */ };
	uint32_t vendor = 0;

	sysfs_parse_hex(line_read(out, dir, "vendor").text, &vendor);
	for (size_t i = 0; i < LENGTH(vendors); i++)
		if (vendor == vendors[i])
			return true;
	return false;
}

/*
 * Reads the function and the bridges above it, which are its parent directories. Returns how many
 * there are, or 0 if the links are made up.
 */
static size_t read_ends(struct batch *out, const struct input *in, struct entity *device,
			struct link_end ends[MOST_ENDS])
{
	char link[PATH_MAX], path[PATH_MAX];
	size_t count = 0;

	snprintf(link, sizeof(link), "%s/" CLASS_DIR "/%s/device", env_root(in->env),
		 in->device.name);
	if (batch_check(out, realpath(link, path) ? 0 : -errno))
		return 0;
	for (char *slash;
	     count < MOST_ENDS && (slash = strrchr(path, '/')) && sysfs_is_pci_address(slash + 1);
	     *slash = '\0') {
		int dir = batch_check(out, dir_open(AT_FDCWD, path));
		bool is_made_up = count && is_emulated(out, dir);

		text_copy(ends[count].address, PCI_ADDRESS_SIZE, slash + 1);
		ends[count].now = read_link(out, device, dir, "current");
		ends[count++].most = read_link(out, device, dir, "max");
		fd_close(dir);
		if (is_made_up)
			return 0;
	}
	return count;
}

static struct pcie_link lower(struct pcie_link a, struct pcie_link b)
{
	return (struct pcie_link){ MIN(a.speed_mts, b.speed_mts), MIN(a.width, b.width) };
}

/* A switch's two ports have no link between them, so the ends pair up from the adapter on. */
static void read_hops(struct pcie_batch *batch, const struct input *in, struct entity *device)
{
	struct link_end ends[MOST_ENDS] = { 0 };
	size_t count = read_ends(&batch->batch, in, device, ends);
	uint64_t narrowest_bps = UINT64_MAX;

	for (size_t i = 0; i < count && ends[0].now.width; i += 2) {
		const struct link_end *below = &ends[i], *above = &ends[i + 1];
		struct pcie_hop hop = { .now = above->now.width ? lower(below->now, above->now)
								: below->now,
					.most = lower(below->most, above->most) };

		if (!hop.now.width)
			continue;
		memcpy(hop.address, below->address, sizeof(hop.address));
		hop.bandwidth_bps = pcie_bandwidth_bps(hop.now);
		arena_add(&batch->batch.arena, &batch->hops, hop);
		narrowest_bps = MIN(narrowest_bps, hop.bandwidth_bps);
	}
	if (!batch->hops.count)
		return;
	entity_add_gauge(device, DEVICE_PCIE_SPEED_GTS, batch->hops.at[0].now.speed_mts / 1000.0);
	entity_add_gauge(device, DEVICE_PCIE_WIDTH, batch->hops.at[0].now.width);
	/* The hop that could not be read may be the narrowest. */
	if (!device->unreadable.count)
		entity_add_gauge(device, DEVICE_PCIE_BANDWIDTH_BPS, (double)narrowest_bps);
}

static bool read_aer(struct batch *out, int dir, const char *path, uint64_t *total)
{
	char text[1024];

	batch_check(out, file_read(dir, path, text, sizeof(text)));
	return pci_parse_aer_total(text, total);
}

static void read_errors(struct batch *out, int dir, struct entity *device)
{
	uint64_t correctable, nonfatal, fatal;

	if (read_aer(out, dir, "device/aer_dev_correctable", &correctable))
		entity_add_reading(device,
				   (struct reading){ &metrics[DEVICE_PCIE_CORRECTABLE_ERRORS], NAN,
						     .total = correctable });
	if (read_aer(out, dir, "device/aer_dev_nonfatal", &nonfatal) &&
	    read_aer(out, dir, "device/aer_dev_fatal", &fatal))
		entity_add_reading(device,
				   (struct reading){ &metrics[DEVICE_PCIE_UNCORRECTABLE_ERRORS],
						     NAN, .total = nonfatal + fatal });
}

static int collect_pcie(void *state, const struct input *in, struct batch *out)
{
	struct entity *device = batch_entity(out, ENTITY_DEVICE);
	int dir = batch_check(out, env_open(in->env, CLASS_DIR "/%s", in->device.name));

	(void)state;
	read_hops((struct pcie_batch *)out, in, device);
	read_errors(out, dir, device);
	fd_close(dir);
	/* Files that a new device lacks may still be on their way. */
	if (!device->readings.count && !device->unreadable.count && in->previous)
		out->period_ns = cadence_ns(in->config, CADENCE_SELDOM);
	return 0;
}

static bool wants_pcie(const struct config *config)
{
	return config_wants(config, DEVICE_PCIE_SPEED_GTS, DEVICE_PCIE_WIDTH,
			    DEVICE_PCIE_BANDWIDTH_BPS, DEVICE_PCIE_CORRECTABLE_ERRORS,
			    DEVICE_PCIE_UNCORRECTABLE_ERRORS);
}

const struct collector pcie_collector = {
	.name = "its PCIe links",
	.per = PER_DEVICE,
	.cadence = CADENCE_BRISK,
	.batch_size = sizeof(struct pcie_batch),
	.is_wanted = wants_pcie,
	.collect = collect_pcie,
};
