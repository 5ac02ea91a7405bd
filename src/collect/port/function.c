#include "collect/port/function.h"

#include <inttypes.h>
#include <stdio.h>

#include "collect/device/pci_kind.h"
#include "collect/line.h"
#include "kernel/nldev.h"
#include "tables/boards.h"
#include "tables/traits.h"

/* The device that has the sum of these planes, or NULL if this device has no planes. */
static const char *find_parent_of_planes(struct dev_reader *reader, uint32_t port)
{
	char path[DEVICE_NAME_SIZE + 32];
	const char *layer =
		line_read(reader->out, dev_dir(reader), "ports/%" PRIu32 "/link_layer", port).text;

	if (reader->device.parent[0])
		return reader->device.parent;
	/* Soft-iWARP sits on a function in the same way, but on Ethernet. */
	if (strcmp(layer, "InfiniBand") != 0 || dev_has(reader, port, ".", "hw_counters"))
		return NULL;
	/* A sub-device shares its parent's PCI function, and has none of its hardware counters. */
	listing_each(sibling, dev_list(reader, WHOLE_DEVICE, "device/infiniband")) {
		snprintf(path, sizeof(path), "device/infiniband/%s/ports/1", sibling);
		if (dev_has(reader, WHOLE_DEVICE, path, "hw_counters/" PROOF_OF_FUNCTION_COUNTERS))
			return sibling;
	}
	return NULL;
}

static int look_for_vport(void *found, const struct nldev_counter *counter)
{
	*(bool *)found |= strcmp(counter->name, VPORT_PREFIX PROOF_OF_FUNCTION_COUNTERS) == 0;
	return 0;
}

static bool is_switchdev(struct dev_reader *reader, uint32_t port)
{
	bool found = dev_has(reader, WHOLE_DEVICE, "hw_counters", PROOF_OF_FUNCTION_COUNTERS) ||
		     dev_has(reader, port, "hw_counters", VPORT_PREFIX PROOF_OF_FUNCTION_COUNTERS);

	/* The sysfs of another network namespace shows no counters. */
	if (!found && reader->socket && reader->device.last_port > 1)
		batch_check(reader->out, nldev_list_counters(reader->socket, reader->device.index,
							     port, look_for_vport, &found));
	return found;
}

void function_read(struct function *out, struct dev_reader *reader, uint32_t port)
{
	int dir = dev_dir(reader);
	bool is_virtual = pci_kind(reader->out, dir, "device") == PCI_VIRTUAL;
	const char *parent =
		is_virtual ? *dev_list(reader, WHOLE_DEVICE, "device/physfn/infiniband").names
			   : find_parent_of_planes(reader, port);

	*out = (struct function){
		.role = is_virtual ? ROLE_VF
			: parent   ? ROLE_PLANE
				   : ROLE_NONE,
		.is_switchdev = is_switchdev(reader, port),
		.shares_counters = dev_has(reader, port, "hw_counters", PROOF_OF_FUNCTION_COUNTERS),
		.is_iwarp = strcmp(line_read(reader->out, dir, "node_type").text, "1: CA") != 0,
	};
	if (!out->role && board_is_management(line_read(reader->out, dir, "board_id").text))
		out->role = ROLE_MANAGEMENT;
	text_copy(out->parent, sizeof(out->parent), parent ? parent : "");
}
