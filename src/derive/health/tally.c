#include "derive/health/tally.h"

#define STEP_NS (HOUR_NS / (TALLY_STEPS - 1))

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Returns the sum of the steps that lie wholly within the last hour, and drops the others. */
static uint64_t add_step(struct tally *tally, uint64_t rise, uint64_t now_ns)
{
	uint64_t sum = rise;
	size_t kept = 0;

	for (size_t i = 0; i < TALLY_STEPS; i++) {
		uint64_t from_ns = tally->step_from_ns[i], step = tally->step_rise[i];

		tally->step_from_ns[i] = tally->step_rise[i] = 0;
		if (!step || now_ns - from_ns > HOUR_NS)
			continue;
		tally->step_from_ns[kept] = from_ns;
		tally->step_rise[kept++] = step;
		sum = add_capped(sum, step);
	}
	if (!kept ||
	    (kept < TALLY_STEPS && tally->read_ns - tally->step_from_ns[kept - 1] >= STEP_NS))
		tally->step_from_ns[kept++] = tally->read_ns;
	tally->step_rise[kept - 1] = add_capped(tally->step_rise[kept - 1], rise);
	return sum;
}

bool tally_rises(const struct tally *tally, const struct reading *reading)
{
	return tally->read_ns && reading->origin == tally->origin && reading->total > tally->total;
}

void tally_take(struct tally *tally, const struct reading *reading, uint64_t now_ns, bool counts)
{
	if (counts && tally_rises(tally, reading)) {
		uint64_t rise = reading->total - tally->total;
		uint64_t hours = (now_ns - tally->read_ns + HOUR_NS - 1) / HOUR_NS;

		/* Of a rise over several hours, one of them had at least an even share. */
		tally->in_an_hour =
			hours > 1 ? (rise - 1) / hours + 1 : add_step(tally, rise, now_ns);
		tally->rose_ns = now_ns;
	}
	tally->read_ns = now_ns;
	tally->total = reading->total;
	tally->origin = reading->origin;
}

uint64_t tally_standing(const struct tally *tally, uint64_t now_ns)
{
	return now_ns - tally->rose_ns < FINDING_STANDS_NS ? tally->in_an_hour : 0;
}
