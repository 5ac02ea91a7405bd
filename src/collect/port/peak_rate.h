/* The rate between two samples of a byte counter, which a read that was held up cannot inflate. */
#pragma once

#include <stdint.h>

/* A counter's value, and the two moments between which it was read. */
struct stamped {
	uint64_t value, before_ns, after_ns;
};

/* NAN if the counter fell. No read of the port took less than @quickest_ns. */
double peak_bps(const struct stamped *earlier, const struct stamped *later, uint64_t quickest_ns);
