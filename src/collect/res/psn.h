/*
 * Counts each owner's packets from its QPs' packet sequence numbers (PSNs) in two dumps. The
 * numbers have 24 bits and a program may set them, so a rise is believed only as far as the
 * device's own count of packets bears it out. No I/O and no clock.
 */
#pragma once

#include "base/arena.h"
#include "base/keys.h"
#include "collect/res/owner_id.h"
#include "kernel/resources.h"

#define PSN_RANGE (UINT32_C(1) << 24)
/* The longest step back that is taken for a resend. A longer one is a reset. */
#define PSN_LONGEST_RESEND (UINT32_C(1) << 16)

/* A connected QP, as one dump saw it. */
struct psn_mark {
	uint64_t key; /* its PD and its number */
	owner_id owner;
	uint32_t rqpn, sq_psn, rq_psn;
	uint32_t resend_left; /* how far .sq_psn is behind the highest that it has had */
	bool can_send;	      /* a QP that is only ready to receive has no .sq_psn yet */
};

/* One dump. All zeros is none. */
struct psn_dump {
	VEC(struct psn_mark) marks;
	struct keys uncounted; /* the owners of QPs whose PSNs count nothing, such as UD */
	uint64_t packets_before, packets_after; /* the device's, both ways, around the dump */
	uint64_t time_ns;
	bool is_valid;
};

struct owner_packets {
	owner_id owner;
	uint64_t sq_pkts, rq_pkts;
	bool has_qps;	      /* connected ones, in the later dump */
	bool has_uncounted;   /* other QPs */
	bool is_inexact;      /* the two counts are then not to be used */
	bool has_stood_still; /* both dumps have the same QPs, with the same PSNs */
};

/* What happened between two dumps. */
struct psn_rises {
	VEC(struct owner_packets) owners; /* of a connected QP in either, sorted */
	double device_packets;		  /* from the middle of one dump to that of the other */
	uint64_t span_ns;
	bool was_quiet; /* the device moved no packet */
	bool may_have_wrapped;
	bool is_ahead;	   /* PSNs rose by more than the device moved: a reset, or RDMA reads */
	bool shows_motion; /* a PSN rose plausibly, so this driver does update them */
};

void psn_dump_add(struct psn_dump *dump, struct arena *arena, const struct resource *qp,
		  owner_id owner);
/* Sorts @later, and carries over into it which QPs are resending. Either dump may be invalid. */
struct psn_rises psn_compare(struct arena *arena, const struct psn_dump *earlier,
			     struct psn_dump *later);
