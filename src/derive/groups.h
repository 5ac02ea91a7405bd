/*
 * Sums the owners by one grouping, so that the groups add up to each device's lists. It remembers
 * which groups are shown, their counters, and who is owed a final 0.
 */
#pragma once

#include "derive/group_row.h"
#include "derive/owners.h"
#include "derive/traffic.h"

struct group {
	uint64_t key_hash;
	char *key;
	uint64_t serial; /* never that of another group, not even of one with the same key */
	bool is_special, is_shown;
	owner_id process; /* when grouping by pid */
	struct group_row total;
	TABLE(struct group_row) devices;

	/* In this poll. */
	bool has_members, has_stale_member;
	uint64_t qps, gpus;
};

/* How much of an owner's total of QP counters its group has been given. */
struct credit {
	uint64_t key, amount, time_ns, poll;
};

/* All zeros is a grouping without a past. */
struct groups {
	TABLE(struct group) all;
	TABLE(struct traffic_claim) claims;
	TABLE(struct credit) credits;
	uint64_t last_serial, poll;
};

void derive_groups(struct snapshot *snapshot, const struct config *config,
		   const struct usage *usage, enum grouping grouping, struct groups *groups);
void groups_free(struct groups *groups);
