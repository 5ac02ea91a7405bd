/* The groups of one grouping, as groups.c forms them and traffic.c and packets.c credit them. */
#pragma once

#include "derive/owners/group_row.h"
#include "derive/owners/usage.h"

struct group {
	uint64_t id; /* never 0, and never reused, not even for the same key */
	char *key;
	bool is_special;  /* its key is one of those in members.h */
	bool is_shown;	  /* within MaxGroups; otherwise it is reported as part of _other */
	bool was_owed;	  /* row_is_owed() held for its total at the end of the last poll */
	owner_id process; /* when grouping by pid */
	struct group_row total;
	TABLE(struct group_row) devices;

	/* In this poll. */
	bool has_members, has_stale_member;
	uint64_t qps, gpus;
	double busiest_rate;	    /* of its devices, in bytes a second */
	const struct owner *member; /* its first process */
	bool has_several_users;
	/* The device for which each step last dealt with the group, so that none does so twice. */
	const struct device_usage *last_opened, *last_credited, *last_visited;
};

/* How much of one of an owner's totals from QP counter sets has been credited to its group. */
struct qp_counter_credit {
	uint64_t key, amount, time_ns, poll;
};

/* A group that may have moved some of a device's bytes since they were last read. */
struct group_on_device {
	uint64_t group_id; /* or UNSEEN_GROUP */
	uint64_t shown_id; /* of the group under which it is reported */
	uint64_t gone_ns; /* the start of the first poll that did not see it; 0 while it is there */
};

/* Stands for any process that a poll may have missed, or could not name. */
#define UNSEEN_GROUP 0

/* What the last dump showed of one reported group's connected QPs on a device. */
struct psn_totals {
	uint64_t group_id;
	uint64_t members, members_before; /* a hash of the owners of those QPs, or 0 for none */
	uint64_t sq_pkts, rq_pkts;
	double window_rate;
	bool is_inexact, has_inexact_window, has_uncounted, may_have_moved;
	enum activity activity; /* in this poll; ACTIVITY_NONE where the PSNs cannot tell */
};

/* What a grouping remembers of one device, in order to credit its traffic to groups. */
struct device_attribution {
	uint64_t device, poll;
	TABLE(struct group_on_device) groups;
	TABLE(struct psn_totals) psn_totals;
	bool has_begun; /* the counters have been read, and so an interval has begun */
	uint64_t dump_number;
};

/* All zeros is a grouping without a past. */
struct groups {
	TABLE(struct group) all;
	TABLE(struct device_attribution) attributions;
	TABLE(struct qp_counter_credit) credits;
	uint64_t last_id, poll;
};

/* An owner's group in this poll. All zeros if it is in none. */
struct membership {
	uint64_t group_id;
	struct group *shown; /* that group, or _other if it is beyond MaxGroups */
};

/* One grouping in one poll. */
struct grouper {
	struct arena *arena;
	const struct config *config;
	const struct usage *usage;
	enum grouping grouping;
	struct groups *groups;
	struct membership *members; /* as usage->owners */
};

static inline struct membership *membership_of(const struct grouper *self,
					       const struct owner *owner)
{
	return &self->members[owner - self->usage->owners.at];
}

/* The group under which an owner is reported, or NULL. Accepts NULL. */
static inline struct group *shown_group(const struct grouper *self, const struct owner *owner)
{
	return owner ? membership_of(self, owner)->shown : NULL;
}

/* The group's row for a device. NULL if there are no such rows, or when memory is short. */
struct group_row *grouper_device_row(const struct grouper *self, struct group *group,
				     const struct device_usage *device);
/* Points @row at the group's total, and then at its row for the device if there is one. */
#define each_row(row, self, group, device)                                                         \
	for (struct group_row * (row) = &(group)->total; (row);                                    \
	     (row) = (row) == &(group)->total ? grouper_device_row(self, group, device) : NULL)
/* Adds @delta to both of those rows. When memory is short it changes neither, and returns false. */
bool grouper_credit(const struct grouper *self, struct group *group,
		    const struct device_usage *device, struct delta delta);
