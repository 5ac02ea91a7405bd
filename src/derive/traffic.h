/* Attributes a device's bytes. Most adapters count none by process: a sole owner gets all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What one poll saw of a device. Groups are named by a number that is never 0. */
struct traffic_look {
	uint64_t poll;
	uint64_t sole_group; /* 0 if it had no owner or several, or if that is in doubt */
	bool has_bytes;	     /* its byte counters came */
	bool is_late;	     /* they were read before this poll's look at its owners */
};

/* Starts as zeros. */
struct traffic_claim {
	uint64_t device;
	uint64_t poll, sole_group; /* at the last look */
	uint64_t claimant; /* alone at the last read of the bytes, and at every look since */
};

/* Returns the group that gets the bytes since their last read, or 0 for none. */
uint64_t traffic_attribute(struct traffic_claim *claim, const struct traffic_look *look);
