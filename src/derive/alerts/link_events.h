/* The notifications of ports and devices, as functions of what was true before and what is now. */
#pragma once

#include "snapshot.h"

/* All zeros is a port that has not been seen. */
struct prev_link {
	uint64_t port;
	enum {
		LINK_UNSEEN,
		LINK_DOWN,
		LINK_UP
	} state;
	bool has_netdev_speed; /* ever; see enum speed_origin */
	double speed_bps;      /* the last that it had while active */
};

/* Tells of a link that went down, came back or changed its speed, and of saturated counters. */
void link_events(struct snapshot *snapshot, const struct entity *port, struct prev_link *prev);

/* What a poll has learned of a device's own commands. */
enum answer {
	ANSWER_PENDING, /* nothing: its run waits for a thread, or still has time */
	ANSWER_IN_TIME,
	ANSWER_BARELY, /* after the deadline, within the tenth on top of it */
	ANSWER_TOO_LATE,
	ANSWER_FAILED,
};

/* All zeros is a device that has not been seen. */
struct prev_responding {
	bool is_sick, told_sick;
	unsigned calm_polls; /* since it was last sick */
	bool is_flapping;
	bool has_recovered;
};

/* Adds the gauge `responding` where it is known, and tells when that changes. */
void responding_events(struct snapshot *snapshot, struct entity *device, enum answer answer,
		       struct prev_responding *prev);
