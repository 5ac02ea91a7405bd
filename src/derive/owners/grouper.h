/* The groups of one grouping, as groups.c forms them and traffic.c and packets.c credit them. */
#pragma once

#include "derive/owners/group_row.h"
#include "derive/owners/usage.h"

struct group {
	uint64_t key_hash;
	char *key;
	uint64_t serial; /* never 0, nor that of another group, not even of one with the same key */
	bool is_special, is_shown;
	bool was_owed;	  /* its last bytes, at the end of the last poll */
	owner_id process; /* when grouping by pid */
	struct group_row total;
	TABLE(struct group_row) devices;

	/* In this poll. */
	bool has_members, has_stale_member;
	uint64_t qps, gpus;
	const struct device_usage *last_opened, *last_credited; /* so that neither is done twice */
};

/* How much of an owner's total of QP counters its group has been given. */
struct credit {
	uint64_t key, amount, time_ns, poll;
};

/* A group that may have moved some of a device's bytes since they were last read. */
struct party {
	uint64_t serial;     /* the group's, or PARTY_IN_DOUBT */
	uint64_t shown_hash; /* of the key under which it is reported */
	uint64_t poll;	     /* that last saw it */
	uint64_t gone_ns;    /* when the next poll began; 0 while it is there */
};

/* Stands for whoever a poll may have missed, or could not name. */
#define PARTY_IN_DOUBT 0

/* A reported group with connected QPs on a device, as of the last dump. */
struct sender {
	uint64_t key_hash;
	uint64_t members, members_before; /* a hash of the owners of those QPs, or 0 for none */
	uint64_t sq_pkts, rq_pkts;
	double window_rate;
	bool is_inexact, has_inexact_window, has_uncounted, may_have_moved;
	enum activity activity; /* in this poll; ACTIVITY_NONE where its PSNs cannot tell */
};

/* What a grouping remembers of one device. */
struct ledger {
	uint64_t device, poll;
	TABLE(struct party) parties;
	TABLE(struct sender) senders;
	bool has_begun; /* the counters have been read, and so an interval has begun */
	uint64_t dump_number;
};

/* All zeros is a grouping without a past. */
struct groups {
	TABLE(struct group) all;
	TABLE(struct ledger) ledgers;
	TABLE(struct credit) credits;
	uint64_t last_serial, poll;
};

/* An owner's groups in this poll; both NULL if it is in none. */
struct membership {
	uint64_t key_hash;
	struct group *own;
	struct group *shown; /* _other, if its own is beyond the cap */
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

/* The group's row for a device. NULL if there are no such rows, or when memory is short. */
struct group_row *grouper_device_row(const struct grouper *self, struct group *group,
				     const struct device_usage *device);
/* Points @row at the group's total, and then at its row for the device if there is one. */
#define each_row(row, self, group, device)                                                         \
	for (struct group_row * (row) = &(group)->total; (row);                                    \
	     (row) = (row) == &(group)->total ? grouper_device_row(self, group, device) : NULL)
/* Either both rows get the delta, or memory is short, neither does, and this returns false. */
bool grouper_credit(const struct grouper *self, struct group *group,
		    const struct device_usage *device, const struct delta *delta);
