#include "derive/owners/grouper.h"

struct group_row *grouper_device_row(const struct grouper *self, struct group *group,
				     const struct device_usage *device)
{
	const char *name = device->view->subject->device.name;

	if (self->config->group_devices != YES)
		return NULL;

	struct group_row *row = table_get(&group->devices, hash_text(name));

	if (row && !row->device[0]) {
		text_copy(row->device, sizeof(row->device), name);
		row_begin(row, self->arena);
	}
	self->arena->failed |= !row;
	return row;
}

bool grouper_credit(const struct grouper *self, struct group *group,
		    const struct device_usage *device, struct delta delta)
{
	struct group_row *row = grouper_device_row(self, group, device);
	struct row_counter *share = row ? row_counter(row, delta.metric) : NULL;
	struct row_counter *total = row_counter(&group->total, delta.metric);

	if (self->arena->failed)
		return false;
	row_credit(total, &delta);
	if (share)
		row_credit(share, &delta);
	return true;
}
