#include "report/device.h"

#include <math.h>
#include <string.h>

#include "base/maybe.h"

static void device_free(struct device *device, struct pool *pool)
{
	pool_retire(pool, device->ports_job);
	pool_retire(pool, device->owners_job);
	pool_retire(pool, device->peaks_job);
	batch_free((struct batch *)device->ports);
	batch_free((struct batch *)device->owners);
	batch_free((struct batch *)device->next_owners);
	vec_each(past, &device->pasts) {
		history_free(&past->counters);
		history_free(&past->pause);
	}
	vec_free(&device->pasts);
	history_free(&device->own);
}

void devices_free(struct devices *devices, struct pool *pool)
{
	vec_each(device, &devices->all)
		device_free(device, pool);
	vec_free(&devices->all);
	map_free(&devices->by_key);
}

static struct device *find(const struct devices *devices, uint64_t key)
{
	uint64_t position = map_get(&devices->by_key, key);

	return position ? &devices->all.at[position - 1] : NULL;
}

void devices_follow(struct devices *devices, struct pool *pool, const struct discovery_batch *found)
{
	struct devices next = { .signature = found->signature };

	if (found->signature == devices->signature)
		return;
	vec_each(id, &found->devices) {
		/* A list made during a rename could hold a device, or a name, twice. */
		if (find(&next, id->key) ||
		    (id > found->devices.at && strcmp(id[-1].name, id->name) == 0))
			continue;
		if (vec_add(&next.all, (struct device){ .id = *id }) ||
		    map_put(&next.by_key, id->key, next.all.count)) {
			devices_free(&next, pool);
			return;
		}
	}
	vec_each(device, &next.all) {
		struct device *known = find(devices, device->id.key);

		if (!known)
			continue;
		known->renamed |= strcmp(known->id.name, device->id.name) != 0;
		known->id = device->id;
		*device = *known;
		*known = (struct device){ 0 };
	}
	devices_free(devices, pool);
	*devices = next;
}

struct port_past *device_port(struct device *device, uint32_t number)
{
	vec_each(past, &device->pasts)
		if (past->number == number)
			return past;
	if (vec_add(&device->pasts,
		    (struct port_past){ .number = number, .peak_bps = { NAN, NAN } }))
		return NULL;
	return vec_last(&device->pasts);
}

static void receive_peaks(struct device *device, const struct peaks_batch *batch)
{
	vec_each(peak, &batch->peaks) {
		struct port_past *past = device_port(device, peak->port);

		for (enum direction direction = TX; past && direction < DIRECTIONS; direction++)
			maybe_raise(&past->peak_bps[direction], peak->bps[direction]);
	}
}

void devices_receive(struct devices *devices, struct batch *batch)
{
	struct device *device = find(devices, batch->device);
	struct batch *spent = batch;

	if (device && batch->kind == BATCH_PORTS) {
		spent = (struct batch *)device->ports;
		device->ports = (struct ports_batch *)batch;
	} else if (device && batch->kind == BATCH_OWNERS) {
		spent = (struct batch *)device->next_owners;
		device->next_owners = (struct owners_batch *)batch;
	} else if (device) {
		receive_peaks(device, (struct peaks_batch *)batch);
	}
	batch_free(spent);
}

void device_adopt_owners(struct device *device)
{
	if (!device->next_owners)
		return;
	batch_free((struct batch *)device->owners);
	device->owners = device->next_owners;
	device->next_owners = NULL;
}

uint64_t device_first_needed_gain(const struct device *device, const struct config *config)
{
	uint64_t first = config->groupings ? UINT64_MAX : 0;

	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		if (config_groups_by(config, grouping) && device->next_gain[grouping] < first)
			first = device->next_gain[grouping];
	return first;
}
