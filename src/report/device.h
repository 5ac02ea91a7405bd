/* The devices as the polling thread knows them: their jobs, their latest batches and their past. */
#pragma once

#include "job/owners.h"
#include "job/peaks.h"
#include "job/ports.h"
#include "report/history.h"

struct port_past {
	uint32_t number;
	struct history counters, pause;
	enum {
		LINK_UNSEEN,
		LINK_DOWN,
		LINK_UP
	} link;
	uint64_t speed_bps;	     /* the last that it had while active */
	double peak_bps[DIRECTIONS]; /* since the last report; NAN for none */
};

struct device {
	struct device_id id;
	struct job *ports_job, *owners_job, *peaks_job;
	bool renamed; /* and its jobs have not been told */
	bool ports_are_late, owners_are_overdue;
	uint64_t owners_started_ns;

	struct ports_batch *ports;
	struct owners_batch *owners;
	struct owners_batch *next_owners;   /* waits until its processes can be looked up */
	uint64_t next_gain[GROUPING_COUNT]; /* the first that has not been credited */

	VEC(struct port_past) pasts;
	struct history own;
	bool is_silent;

	/* From report_ports() for report_groups(). */
	bool counts_bytes[DIRECTIONS];
	uint64_t moved_bytes[DIRECTIONS];    /* since its owners were last looked at */
	uint64_t sole_group[GROUPING_COUNT]; /* its only owner then, or 0 */
	bool defers_bytes;		     /* they were not looked at in this poll */
};

/* All zeros is an empty list. */
struct devices {
	VEC(struct device) all; /* in natural order */
	struct map by_key;	/* to the position in .all, from 1 */
	uint64_t signature;
};

/* Adds, renames and drops devices to match @found. When memory is short, nothing changes. */
void devices_follow(struct devices *devices, struct pool *pool,
		    const struct discovery_batch *found);
void devices_free(struct devices *devices, struct pool *pool);
/* Takes over a batch of one device. */
void devices_receive(struct devices *devices, struct batch *batch);

void device_adopt_owners(struct device *device);
/* The number of the first gain that some grouping has not credited yet. */
uint64_t device_first_needed_gain(const struct device *device, const struct config *config);
/* Finds or adds it. NULL when memory is short. */
struct port_past *device_port(struct device *device, uint32_t number);
