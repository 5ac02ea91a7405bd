/* The entities of devices and their ports. */
#pragma once

#include "collect/poll_state.h"
#include "derive/period.h"
#include "derive/rates.h"

/* What a device's owners need to know of it in this poll. */
struct device_view {
	const struct subject *subject;
	struct entity *entity;
	VEC(struct entity *) ports; /* those that were read for this report */
	bool is_sick;
	bool is_awaited;  /* it is well, but its counters come in a later report */
	uint64_t read_ns; /* when the run that read its counters began; else when this poll did */
};

NAMED_VEC(device_views, struct device_view);

/* The views live in the snapshot's arena. */
struct device_views derive_devices(struct snapshot *snapshot, const struct poll_state *poll,
				   struct rates *rates, struct handover *handover);
