/* How far a counter has risen within an hour or a day, from readings at any distance. */
#pragma once

#include "snapshot.h"

#define MINUTE_NS (60 * SECOND_NS)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)
#define HISTORY_STEPS 16

struct history {
	uint64_t input;	  /* see tables/rules.h */
	uint64_t read_ns; /* 0 while there is no total to compare with */
	uint64_t total, origin;
	uint64_t rose_ns; /* when it was last found to have risen */
	/* The latest rises, oldest first, each with the earliest time that it may have. */
	uint64_t step_from_ns[HISTORY_STEPS], step_rise[HISTORY_STEPS];
};

/* Notes a rise between the last reading and now. */
void history_add(struct history *history, uint64_t rise, uint64_t now_ns);

struct rise {
	uint64_t count, span_ns; /* what was measured; the span is the window, or longer */
	double in_window;	 /* the window's share of that, which the rules judge */
	uint64_t rose_ns;
};

/* The rise in the window that ends with the last one. */
struct rise history_within(const struct history *history, uint64_t window_ns);
