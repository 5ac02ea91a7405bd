#include "derive/health/history.h"

#define STEP_NS (HOUR_NS / (HISTORY_STEPS - 1))

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Returns the sum of the steps that lie wholly within the last hour, and drops the others. */
static uint64_t add_step(struct error_history *history, uint64_t rise, uint64_t now_ns)
{
	uint64_t sum = rise;
	size_t kept = 0;

	for (size_t i = 0; i < HISTORY_STEPS; i++) {
		uint64_t from_ns = history->step_from_ns[i], step = history->step_rise[i];

		history->step_from_ns[i] = history->step_rise[i] = 0;
		if (!step || now_ns - from_ns > HOUR_NS)
			continue;
		history->step_from_ns[kept] = from_ns;
		history->step_rise[kept++] = step;
		sum = add_capped(sum, step);
	}
	if (!kept ||
	    (kept < HISTORY_STEPS && history->read_ns - history->step_from_ns[kept - 1] >= STEP_NS))
		history->step_from_ns[kept++] = history->read_ns;
	history->step_rise[kept - 1] = add_capped(history->step_rise[kept - 1], rise);
	return sum;
}

bool history_rises(const struct error_history *history, const struct reading *reading)
{
	return history->read_ns && reading->origin == history->origin &&
	       reading->total > history->total;
}

void history_take(struct error_history *history, const struct reading *reading, uint64_t now_ns,
		  bool counts)
{
	if (counts && history_rises(history, reading)) {
		uint64_t rise = reading->total - history->total;
		uint64_t hours = (now_ns - history->read_ns + HOUR_NS - 1) / HOUR_NS;

		/* Of a rise over several hours, one of them had at least an even share. */
		history->in_an_hour =
			hours > 1 ? (rise - 1) / hours + 1 : add_step(history, rise, now_ns);
		history->long_rise = hours > 1 ? rise : 0;
		history->long_hours = hours > 1 ? hours : 0;
		history->rose_ns = now_ns;
	}
	history->read_ns = now_ns;
	history->total = reading->total;
	history->origin = reading->origin;
}

struct standing_rise history_standing(const struct error_history *history, uint64_t now_ns)
{
	if (now_ns - history->rose_ns >= FINDING_STANDS_NS)
		return (struct standing_rise){ 0 };
	if (history->long_hours)
		return (struct standing_rise){ history->in_an_hour, history->long_rise,
					       history->long_hours };
	return (struct standing_rise){ history->in_an_hour, history->in_an_hour, 1 };
}
