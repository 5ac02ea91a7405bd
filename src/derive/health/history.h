/* How far an error counter has risen within an hour, from readings at any distance. */
#pragma once

#include "snapshot.h"

#define HOUR_NS (3600 * SECOND_NS)
/* A finding on a counter stands this long after its last rise. */
#define FINDING_STANDS_NS (600 * SECOND_NS)
#define HISTORY_STEPS 16

/* All zeros is a counter that has not been read. */
struct error_history {
	uint64_t read_ns; /* 0 while there is no total to compare with */
	uint64_t total, origin;
	uint64_t rose_ns;    /* when it was last found to have risen, */
	uint64_t in_an_hour; /* and by how much it certainly had within an hour */
	/* That rise as a whole, if it lay between readings over an hour apart; else zeros. */
	uint64_t long_rise, long_hours;
	/* The last hour's rises, oldest first, each with the earliest time that it may have. */
	uint64_t step_from_ns[HISTORY_STEPS], step_rise[HISTORY_STEPS];
};

/* Is @reading above the total that was last taken? */
bool history_rises(const struct error_history *history, const struct reading *reading);
/* Takes a new reading. Its rise is passed over unless it @counts. */
void history_take(struct error_history *history, const struct reading *reading, uint64_t now_ns,
		  bool counts);

struct standing_rise {
	uint64_t in_an_hour;   /* what the rules judge */
	uint64_t count, hours; /* what was measured */
};

/* The latest rise while it stands; else zeros. */
struct standing_rise history_standing(const struct error_history *history, uint64_t now_ns);
