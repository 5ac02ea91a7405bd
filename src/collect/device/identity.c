/* Labels a device with what it is and where it sits. None of these files costs a command. */
#include "collect/device/identity.h"

#include <ctype.h>
#include <stdio.h>

#include "collect/device/pci_kind.h"
#include "collect/host/slots.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

/* A card cannot change its slot without registering anew, and resolving its path is costly. */
static bool has_looked_in_these_slots(const struct input *in)
{
	const struct identity_batch *previous = (const void *)in->previous;
	const struct batch *slots = in->optional_after;

	return in->device.is_live && previous && previous->is_complete && slots &&
	       slots->finished_ns < previous->batch.started_ns;
}

static const char *find_slot(const struct input *in, struct batch *out)
{
	char path[PATH_MAX]; /* of the function, through the bridges above it */

	if (has_looked_in_these_slots(in))
		return arena_text(&out->arena, entity_text(in->previous->entities.at[0], "slot"));
	if (batch_check(out, pci_resolve(in, path)))
		return "";
	return arena_text(&out->arena, slot_of(in->optional_after, path));
}

/* Stores that have no labels can count versions only by name, as in firmware_28_39_1002. */
static void add_firmware_gauge(const struct input *in, struct batch *out, struct entity *device)
{
	const char *version = entity_text(device, "firmware");
	char name[IDENT_SIZE];
	const struct metric *metric;

	if (!isdigit((unsigned char)*version))
		return;
	snprintf(name, sizeof(name), VERSION_PREFIX "%s", version);
	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	if (config_selects(in->config, name, 0) &&
	    !batch_check(out, names_find(&in->env->names, name, &metric)))
		entity_add_reading(device, (struct reading){ metric, .value = 1 });
}

static void add_labels(struct batch *out, struct entity *device, int dir)
{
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

static void classify(const struct input *in, struct identity_batch *identity, int dir)
{
	struct batch *out = &identity->batch;
	enum pci_kind kind = pci_kind(out, dir, "device");

	/* rxe names its netdev as its parent. siw is the only iWARP device without hardware. */
	identity->is_software = file_exists(dir, "parent") ||
				(!file_exists(dir, "device") &&
				 strstr(line_read(out, dir, "node_type").text, "RNIC"));
	identity->is_virtual = identity->is_software || kind == PCI_VIRTUAL;
	identity->is_transient =
		!identity->is_virtual && pci_netdev_master(out, dir, "device") == MASTER_HYPER_V;
	identity->is_complete = file_exists(dir, "ports");
	/* Hyper-V enslaves a function's netdev a moment after its RDMA device has appeared. */
	if (kind == PCI_VIRTUAL_IN_GUEST && !identity->is_transient)
		out->period_ns = cadence_ns(in->config, CADENCE_BRISK);
	if (!identity->is_complete)
		out->period_ns = 0;
}

static int collect_identity(void *state, const struct input *in, struct batch *out)
{
	struct identity_batch *identity = (struct identity_batch *)out;
	struct entity *device = batch_entity(out, ENTITY_DEVICE);
	int dir = batch_check(out, env_open_device(in->env, in->device.name));

	(void)state;
	add_labels(out, device, dir);
	add_firmware_gauge(in, out, device);
	if (*entity_text(device, "pci"))
		entity_add_text(device, "slot", find_slot(in, out));
	classify(in, identity, dir);
	fd_close(dir);
	/* A sub-device shares its parent's function, and must not repeat the function's counts. */
	if (in->device.is_live && *entity_text(device, "pci") && !identity->is_virtual &&
	    !in->device.parent[0])
		pci_list_function(out, entity_text(device, "pci"));
	return 0;
}

const struct collector identity_collector = {
	.name = "its identity",
	.per = PER_DEVICE,
	.finds = PER_FUNCTION,
	.optional_after = &slots_collector,
	.cadence = CADENCE_SLOW,
	.batch_size = sizeof(struct identity_batch),
	.collect = collect_identity,
};
