/*
 * When to dump a device's QPs, or its CQs and MRs. Each QP in a dump is a device command, so it is
 * done only after a change, and never for more than 5% of the time. No I/O and no clock.
 */
#pragma once

#include "config/config.h"

#define DUMP_PATIENCE_NS (30 * SECOND_NS)

/* All zeros is a device that has not been dumped. */
struct dump_history {
	uint64_t fingerprint; /* of what is cheap to learn, just before the last dump */
	uint64_t began_ns, not_before_ns;
	uint64_t urgent_ns; /* when a dump last did not wait for that */
	bool must_settle;   /* new QPs pass through their states just after they appear */
	unsigned failures;  /* in a row */
};

struct dump_decision {
	bool is_due;
	const char *reason; /* for --debug */
};

struct dump_decision dump_decide(const struct dump_history *history, const struct config *config,
				 uint64_t fingerprint, uint64_t now_ns);
void dump_record(struct dump_history *history, const struct config *config, uint64_t fingerprint,
		 uint64_t began_ns, uint64_t ended_ns, bool failed);

/* What the ports have counted since the last dump. Either asks for an extra dump of the QPs. */
struct port_signals {
	bool retries_rose;  /* after a calm */
	bool packets_moved; /* and PacketShares is on */
};

/* For a device that dump_decide() has passed over. */
struct dump_decision dump_decide_qps(const struct dump_history *history,
				     struct port_signals signals, uint64_t now_ns);
void dump_record_qps(struct dump_history *history, const struct config *config, uint64_t began_ns,
		     uint64_t ended_ns);
