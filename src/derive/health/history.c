#include "derive/health/history.h"

#define STEP_NS (HOUR_NS / (HISTORY_STEPS - 1))

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

void history_add(struct history *history, uint64_t rise, uint64_t now_ns)
{
	size_t steps = 0;

	if (!rise)
		return;
	while (steps < HISTORY_STEPS && history->step_rise[steps])
		steps++;
	if (!steps || history->read_ns - history->step_from_ns[steps - 1] >= STEP_NS) {
		if (steps == HISTORY_STEPS) {
			steps--;
			memmove(history->step_from_ns, history->step_from_ns + 1,
				steps * sizeof(rise));
			memmove(history->step_rise, history->step_rise + 1, steps * sizeof(rise));
		}
		history->step_from_ns[steps] = history->read_ns;
		history->step_rise[steps++] = 0;
	}
	history->step_rise[steps - 1] = add_capped(history->step_rise[steps - 1], rise);
	history->rose_ns = now_ns;
}

struct rise history_within(const struct history *history, uint64_t window_ns)
{
	struct rise rise = { .span_ns = window_ns, .rose_ns = history->rose_ns };

	for (size_t i = HISTORY_STEPS; i--;) {
		uint64_t span_ns = history->rose_ns - history->step_from_ns[i];

		/*
		 * Only the latest rise may reach beyond the window, and then counts by its share.
		 */
		if (!history->step_rise[i] || (rise.count && span_ns > window_ns))
			continue;
		rise.count = add_capped(rise.count, history->step_rise[i]);
		rise.span_ns = MAX(span_ns, window_ns);
	}
	rise.in_window = (double)rise.count * (double)window_ns / (double)rise.span_ns;
	return rise;
}
