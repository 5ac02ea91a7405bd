/* Turns the samples of a port or device into readings with rates. All zeros is an empty history. */
#pragma once

#include "job/counters.h"
#include "report/report.h"

struct history {
	VEC(struct past) slots;
	uint64_t time_ns, time_before_ns;
};

/* Call once for each set of samples, before history_note() on each of them. */
void history_advance(struct history *history, uint64_t time_ns);
/*
 * A counter has a rate if the set before had it too, and it has not fallen: a wrap, a reset and a
 * driver's step back look alike. Returns true if it has just reached its ceiling.
 */
bool history_note(struct history *history, const struct sample *sample, struct reading *out);
void history_free(struct history *history);
