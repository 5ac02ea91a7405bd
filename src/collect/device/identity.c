/* Labels a device with what it is and where it sits. None of these files costs a command. */
#include "collect/device/identity.h"

#include <limits.h>

#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/pci.h"
#include "kernel/sysfs.h"

static void add_labels(struct batch *out, int dir)
{
	struct entity *device = batch_entity(out, ENTITY_DEVICE);
	char name[NAME_MAX + 1];
	uint64_t node;

	file_link_name(dir, "device/driver", name, sizeof(name));
	entity_add_text(device, "driver", arena_text(&out->arena, name));
	file_link_name(dir, "device", name, sizeof(name));
	if (sysfs_is_pci_address(name))
		entity_add_text(device, "pci", arena_text(&out->arena, name));
	entity_add_text(device, "firmware", line_read(out, dir, "fw_ver").text);
	entity_add_text(device, "node_guid", line_read(out, dir, "node_guid").text);
	entity_add_text(device, "board_id", line_read(out, dir, "board_id").text);
	/* A host without NUMA says -1. */
	if (text_to_u64(line_read(out, dir, "device/numa_node").text, &node))
		entity_add_number(device, "numa_node", node);
}

static int collect_identity(void *state, const struct input *in, struct batch *out)
{
	struct identity_batch *identity = (struct identity_batch *)out;
	int dir = batch_check(out, env_open(in->env, CLASS_DIR "/%s", in->device.name));
	int is_virtual = batch_check(out, pci_is_virtual(dir, "device"));

	(void)state;
	add_labels(out, dir);
	/* rxe names its netdev as its parent. siw is the only iWARP device without hardware. */
	identity->is_software = file_exists(dir, "parent") ||
				(!file_exists(dir, "device") &&
				 strstr(line_read(out, dir, "node_type").text, "RNIC"));
	identity->is_virtual = identity->is_software || is_virtual > 0;
	identity->is_complete = file_exists(dir, "ports");
	if (!identity->is_complete)
		out->period_ns = 0;
	fd_close(dir);
	return 0;
}

const struct collector identity_collector = {
	.name = "its identity",
	.per = PER_DEVICE,
	.cadence = CADENCE_SLOW,
	.batch_size = sizeof(struct identity_batch),
	.collect = collect_identity,
};
