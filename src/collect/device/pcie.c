#include "collect/device/pcie.h"

#include <fcntl.h>
#include <limits.h>

#include "collect/device/pci_kind.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"
#include "tables/boards.h"

#define MOST_ENDS 16

/* A PCI function at one end of a link. What could not be read is zeros. */
struct link_end {
	char address[PCI_ADDRESS_SIZE];
	struct pcie_link now, most;
};

/* One run. */
struct pcie_reader {
	struct batch *out;
	struct entity *device;
	int function;			 /* the adapter's directory */
	struct link_end ends[MOST_ENDS]; /* the adapter, and then the bridges above it */
	size_t end_count;
};

/* A function without a link of its own has an "Unknown" speed. */
static struct pcie_link read_link(const struct pcie_reader *self, const char *end,
				  const char *which)
{
	struct line speed = line_read(self->out, AT_FDCWD, "%s/%s_link_speed", end, which);
	struct line width = line_read(self->out, AT_FDCWD, "%s/%s_link_width", end, which);
	struct pcie_link link;

	if (is_unreadable(speed.err) || is_unreadable(width.err))
		entity_add_unreadable(self->device, &metrics[DEVICE_PCIE_BANDWIDTH_BPS]);
	if (!pci_parse_speed(speed.text, &link.speed_mts) ||
	    !pci_parse_width(width.text, &link.width))
		return (struct pcie_link){ 0 };
	return link;
}

/*
 * Reads the function at @path and the bridges above it, which are its parent directories, and cuts
 * @path as it goes. Returns false if the links are made up.
 */
static bool read_ends(struct pcie_reader *self, char *path)
{
	for (char *slash; self->end_count < MOST_ENDS && (slash = strrchr(path, '/')) &&
			  sysfs_is_pci_address(slash + 1);
	     *slash = '\0') {
		struct link_end *end = &self->ends[self->end_count++];

		if (pci_has_trait(pci_id(self->out, AT_FDCWD, path),
				  end == self->ends ? PCI_HAS_MADE_UP_LINK : PCI_IS_EMULATED))
			return false;
		text_copy(end->address, sizeof(end->address), slash + 1);
		end->now = read_link(self, path, "current");
		end->most = read_link(self, path, "max");
	}
	return true;
}

static struct pcie_link lower(struct pcie_link a, struct pcie_link b)
{
	return (struct pcie_link){ MIN(a.speed_mts, b.speed_mts), MIN(a.width, b.width) };
}

/* A switch's two ports have no link between them, so the ends pair up from the adapter on. */
static void add_hops(const struct pcie_reader *self)
{
	struct pcie_batch *batch = (struct pcie_batch *)self->out;
	uint64_t narrowest_bps = UINT64_MAX;

	for (size_t i = 0; i < self->end_count && self->ends[0].now.width; i += 2) {
		const struct link_end *below = &self->ends[i], *above = &self->ends[i + 1];
		struct pcie_hop hop = { .now = above->now.width ? lower(below->now, above->now)
								: below->now,
					.most = lower(below->most, above->most) };

		batch->lacks_hop |= !hop.now.width;
		if (!hop.now.width)
			continue;
		memcpy(hop.address, below->address, sizeof(hop.address));
		hop.bandwidth_bps = pcie_bandwidth_bps(hop.now);
		arena_add(&batch->batch.arena, &batch->hops, hop);
		narrowest_bps = MIN(narrowest_bps, hop.bandwidth_bps);
	}
	if (!batch->hops.count)
		return;
	entity_add_gauge(self->device, DEVICE_PCIE_SPEED_GTS,
			 batch->hops.at[0].now.speed_mts / 1000.0);
	entity_add_gauge(self->device, DEVICE_PCIE_WIDTH, batch->hops.at[0].now.width);
	/* The hop that could not be read may be the narrowest. */
	if (!self->device->unreadable.count)
		entity_add_gauge(self->device, DEVICE_PCIE_BANDWIDTH_BPS, (double)narrowest_bps);
}

/* One of AER's files, added up over the ends of the adapter's link that have it. */
struct link_errors {
	struct aer_counts counts;
	unsigned ends; /* a bit for each that has the file, the adapter's first */
	bool has_failed;
};

static void add_end(const struct pcie_reader *self, int dir, unsigned end, const char *file,
		    struct link_errors *sum)
{
	struct aer_counts counts;
	char text[SYSFS_FILE_SIZE];
	int length = batch_check(self->out, file_read(dir, file, text, sizeof(text)));

	if (length >= 0 && pci_parse_aer(text, &counts)) {
		sum->counts.total += counts.total;
		sum->counts.unsupported_requests += counts.unsupported_requests;
		sum->ends |= 1U << end;
	} else {
		sum->has_failed |= length >= 0 || is_unreadable(length);
	}
}

/*
 * An error is counted by the end that receives it, so what the adapter sends shows at the bridge.
 */
static struct link_errors read_aer(const struct pcie_reader *self, int bridge, const char *file)
{
	struct link_errors sum = { 0 };

	add_end(self, self->function, 0, file, &sum);
	add_end(self, bridge, 1, file, &sum);
	return sum;
}

static void add_total(const struct pcie_reader *self, const struct input *in, enum metric_id id,
		      const struct link_errors *errors, uint64_t total)
{
	const struct reading *last =
		in->previous ? entity_reading(in->previous->entities.at[0], id) : NULL;

	if (errors->has_failed)
		entity_add_unreadable(self->device, &metrics[id]);
	if (errors->has_failed || !errors->ends)
		return;
	/* A --since file may hold the adapter's count alone, whose origin is 0. */
	entity_add_reading(self->device, (struct reading){ &metrics[id], NAN, total,
							   .origin = errors->ends - 1 });
	/* A total that moves is read on every poll, so that its rates are true. */
	if (last && last->total != total)
		self->out->period_ns = 0;
}

static void add_errors(const struct pcie_reader *self, const struct input *in)
{
	/* The bridge's errors belong to the physical function, and are not repeated for others. */
	int bridge = pci_kind(self->out, self->function, ".") == PCI_PHYSICAL
			     ? dir_open(self->function, "..")
			     : -ENOENT;
	struct link_errors corrected = read_aer(self, bridge, "aer_dev_correctable");
	struct link_errors nonfatal = read_aer(self, bridge, "aer_dev_nonfatal");
	struct link_errors fatal = read_aer(self, bridge, "aer_dev_fatal");
	uint64_t uncorrected = nonfatal.counts.total + fatal.counts.total;

	fd_close(bridge);
	fatal.ends &= nonfatal.ends;
	fatal.has_failed |= nonfatal.has_failed;
	add_total(self, in, DEVICE_PCIE_CORRECTABLE_ERRORS, &corrected, corrected.counts.total);
	add_total(self, in, DEVICE_PCIE_UNCORRECTABLE_ERRORS, &fatal, uncorrected);
	add_total(self, in, DEVICE_PCIE_GRAVE_ERRORS, &fatal,
		  uncorrected - nonfatal.counts.unsupported_requests);
}

static int collect_pcie(void *state, const struct input *in, struct batch *out)
{
	struct pcie_reader self = { out, .device = batch_entity(out, ENTITY_DEVICE) };
	char path[PATH_MAX];

	(void)state;
	if (!batch_check(out, pci_resolve(in, path))) {
		self.function = batch_check(out, dir_open(AT_FDCWD, path));
		if (read_ends(&self, path))
			add_hops(&self);
		add_errors(&self, in);
		fd_close(self.function);
	}
	/* Files that a new device lacks may still be on their way. */
	if (!self.device->readings.count && !self.device->unreadable.count && in->previous)
		out->period_ns = cadence_ns(in->config, CADENCE_SELDOM);
	return 0;
}

static bool wants_pcie(const struct config *config)
{
	return config_wants(config, DEVICE_PCIE_SPEED_GTS, DEVICE_PCIE_WIDTH,
			    DEVICE_PCIE_BANDWIDTH_BPS, DEVICE_PCIE_CORRECTABLE_ERRORS,
			    DEVICE_PCIE_UNCORRECTABLE_ERRORS, DEVICE_PCIE_GRAVE_ERRORS);
}

const struct collector pcie_collector = {
	.name = "its PCIe links",
	.per = PER_DEVICE,
	.cadence = CADENCE_BRISK,
	.batch_size = sizeof(struct pcie_batch),
	.is_wanted = wants_pcie,
	.collect = collect_pcie,
};
