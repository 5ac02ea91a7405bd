#include "collect/port/peak_rate.h"

#include <math.h>

double peak_bps(const struct stamped *earlier, const struct stamped *later, uint64_t quickest_ns)
{
	/*
	 * What every read takes shifts both readings alike. Any delay beyond that may lie before or
	 * after the value was taken, and assuming too short a time would invent a burst: so this
	 * takes the middles of the reads, unless that could be over 5% too little.
	 */
	double middles = (double)(later->before_ns - earlier->before_ns + later->after_ns -
				  earlier->after_ns) /
			 2;
	double longest = (double)(later->after_ns - earlier->before_ns - quickest_ns);

	if (later->value < earlier->value || middles <= 0)
		return NAN;
	return (double)(later->value - earlier->value) * 8e9 /
	       (middles > longest / 1.05 ? middles : longest / 1.05);
}
