/* The job that reads one device's counters, links and totals on every poll. */
#pragma once

#include "job/counters.h"
#include "job/discovery.h"
#include "job/link.h"

struct port_reading {
	uint32_t number;
	uint64_t time_ns; /* when its counters were read */
	struct link link;
	struct samples samples;
	bool cut_short; /* some are missing because we ran out of descriptors or memory */
};

/* Empty where sysfs does not say. */
struct device_labels {
	char driver[64], pci[32], firmware[64], node_guid[24];
};

struct ports_batch {
	struct batch batch;
	bool gone; /* nothing else is valid then */
	SLICE(struct port_reading) ports;
	uint64_t time_ns;
	struct samples samples; /* the device's own */
	struct nldev_totals totals;
	struct device_labels labels;
};

struct job *ports_job_new(struct env *env, const struct device_id *device);
