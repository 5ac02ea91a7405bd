/* Labels a device with what it is and where it sits. None of these files costs a command. */
#include "collect/device/identity.h"

#include <unistd.h>

#include "kernel/file.h"
#include "kernel/sysfs.h"

static void add_file(struct batch *out, struct entity *device, const char *label, int dir,
		     const char *path)
{
	char text[64];

	batch_check(out, file_read_line(dir, path, text, sizeof(text)));
	entity_add_text(device, label, arena_text(&out->arena, text));
}

static bool has_file(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, 0) == 0;
}

static void classify(struct identity_batch *out, int dir)
{
	char type[16];

	/* rxe names its netdev as its parent. siw is the only iWARP device without hardware. */
	batch_check(&out->batch, file_read_line(dir, "node_type", type, sizeof(type)));
	out->is_software =
		has_file(dir, "parent") || (strstr(type, "RNIC") && !has_file(dir, "device"));
	out->is_virtual =
		out->is_software || has_file(dir, "device/physfn") || has_file(dir, "device/sfnum");
	out->is_complete = has_file(dir, "ports");
}

static int collect_identity(void *state, const struct input *in, struct batch *out)
{
	struct entity *device = batch_entity(out, ENTITY_DEVICE);
	int dir = batch_check(out, env_open(in->env, CLASS_DIR "/%s", in->device.name));
	char text[64];
	uint64_t node;

	(void)state;
	file_link_name(dir, "device/driver", text, sizeof(text));
	entity_add_text(device, "driver", arena_text(&out->arena, text));
	file_link_name(dir, "device", text, sizeof(text));
	if (sysfs_is_pci_address(text))
		entity_add_text(device, "pci", arena_text(&out->arena, text));
	add_file(out, device, "firmware", dir, "fw_ver");
	add_file(out, device, "node_guid", dir, "node_guid");
	add_file(out, device, "board_id", dir, "board_id");
	/* A host without NUMA says -1. */
	batch_check(out, file_read_line(dir, "device/numa_node", text, sizeof(text)));
	if (text_to_u64(text, &node))
		entity_add_number(device, "numa_node", node);
	classify((struct identity_batch *)out, dir);
	fd_close(dir);
	if (!((struct identity_batch *)out)->is_complete)
		out->period_ns = 0;
	return 0;
}

const struct collector identity_collector = {
	.name = "its identity",
	.per = PER_DEVICE,
	.cadence = CADENCE_SLOW,
	.batch_size = sizeof(struct identity_batch),
	.collect = collect_identity,
};
