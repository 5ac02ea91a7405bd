/*
 * When to dump a device's QPs, or its CQs and MRs. Each QP in a dump is a device command, so dumps
 * are made only after a change, and never for more than 5% of the time. No I/O and no clock.
 */
#pragma once

#include "config/config.h"

#define DUMP_PATIENCE_NS (30 * SECOND_NS)

/* All zeros is a device that has not been dumped. */
struct dump_history {
	uint64_t fingerprint; /* just before the last dump */
	uint64_t began_ns, not_before_ns;
	uint64_t urgent_ns; /* when a dump last began before .not_before_ns */
	bool must_settle;   /* new QPs pass through their states just after they appear */
	unsigned failures;  /* in a row */
};

struct dump_decision {
	bool is_due;
	const char *reason; /* for --debug */
};

/* What can be learnt without a dump. */
struct dump_signs {
	uint64_t fingerprint;	/* a hash that changes when the objects may have */
	bool has_new_storm;	/* retries were exceeded since the last dump, after a calm */
	bool has_moved_packets; /* since the last dump, and PacketShares is on */
};

struct dump_decision dump_decide(const struct dump_history *history, const struct config *config,
				 struct dump_signs signs, uint64_t now_ns);
void dump_record(struct dump_history *history, const struct config *config, uint64_t fingerprint,
		 uint64_t began_ns, uint64_t ended_ns, bool failed);
