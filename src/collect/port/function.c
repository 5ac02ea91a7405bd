#include "collect/port/function.h"

#include <stdio.h>

#include "kernel/nldev.h"
#include "kernel/pci.h"
#include "tables/traits.h"

struct search {
	struct dev_reader *reader;
	struct function *out;
};

static int take_parent(void *out, const char *name)
{
	text_copy(((struct function *)out)->parent, DEVICE_NAME_SIZE, name);
	return 1;
}

/* A sub-device shares its parent's PCI function, and has none of its hardware counters. */
static int try_sibling(void *context, const char *name)
{
	const struct search *search = context;
	char path[DEVICE_NAME_SIZE + 32];

	snprintf(path, sizeof(path), "device/infiniband/%s/ports/1", name);
	return dev_has(search->reader, WHOLE_DEVICE, path,
		       "hw_counters/" PROOF_OF_FUNCTION_COUNTERS)
		       ? take_parent(search->out, name)
		       : 0;
}

static bool find_parent_of_planes(struct function *out, struct dev_reader *reader, uint32_t port)
{
	char layer[16];

	if (reader->device.parent[0])
		return take_parent(out, reader->device.parent);
	/* Soft-iWARP sits on a function in the same way, but on Ethernet. */
	dev_read(reader, port, ".", "link_layer", NULL, layer, sizeof(layer));
	return strcmp(layer, "InfiniBand") == 0 && !dev_has(reader, port, ".", "hw_counters") &&
	       dev_list(reader, WHOLE_DEVICE, "device/infiniband", try_sibling,
			&(struct search){ reader, out }) > 0;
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
	char node_type[16];

	*out = (struct function){
		.is_switchdev = is_switchdev(reader, port),
		.shares_counters = dev_has(reader, port, "hw_counters", PROOF_OF_FUNCTION_COUNTERS),
	};
	dev_read(reader, WHOLE_DEVICE, ".", "node_type", NULL, node_type, sizeof(node_type));
	out->is_iwarp = strcmp(node_type, "1: CA") != 0;
	if (batch_check(reader->out, pci_is_virtual(dev_dir(reader), "device")) > 0) {
		out->role = ROLE_VF;
		dev_list(reader, WHOLE_DEVICE, "device/physfn/infiniband", take_parent, out);
	} else if (find_parent_of_planes(out, reader, port)) {
		out->role = ROLE_PLANE;
	}
}
