/* The job that samples one device's byte counters on every tick, and reports the highest rates. */
#pragma once

#include "job/discovery.h"

struct peak {
	uint32_t port;
	double bps[DIRECTIONS]; /* NAN where there was no rate */
};

/* Several ticks, folded. */
struct peaks_batch {
	struct batch batch;
	SLICE(struct peak) peaks;
};

struct job *peaks_job_new(struct env *env, const struct device_id *device);

/* A counter's value, and the two moments between which it was read. */
struct stamped {
	uint64_t value, before_ns, after_ns;
};

/* The rate between two samples, or NAN if the counter fell. No read took under @quickest_ns. */
double peak_bps(const struct stamped *earlier, const struct stamped *later, uint64_t quickest_ns);
