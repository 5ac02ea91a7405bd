/*
 * A made-up synchronous job: what each port of each node would read before and after it. Nothing
 * here knows how rdmacompare judges.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOST_RAILS 8
#define MOST_CARDS (MOST_RAILS + 1) /* with a storage card */

enum trouble {
	/* These are not the network's. */
	NO_FAULT,
	SLOW_GPU,
	CRASHED_RANK,
	/* These are. */
	LINK_FLAPS,
	LINK_STAYS_DOWN,
	GID_LOST,
	GID_MOVED,
	SLOW_LINK,
	LOST_ADAPTER,
	NARROW_PCIE,
	BAD_CABLE,
	CONGESTED_PORT,
	IDLE_RAIL,
	FAULTS
};

struct job {
	uint64_t seed;
	unsigned nodes, rails, rails_used;
	bool is_roce;
	bool has_periodic_check;
	double seconds;
	double load;		   /* the share of a rail's speed that the job uses */
	unsigned pipeline_stages;  /* 1 if there is no pipeline */
	double share_with_storage; /* of the nodes */
	double usual_distress;	   /* scales the waits, ECN marks and pauses of all ports */

	/* Another job's traffic may crowd the switches of some nodes, on some rails. */
	struct {
		int first_node, end_node;
		unsigned rails; /* a bit for each */
		double factor;
	} crowded;

	enum trouble fault;
	unsigned culprit, rail;
	bool is_older;	    /* the fault was there when the job began */
	bool is_since_boot; /* so no check has seen the node without it */
	bool is_fatal;	    /* its peers gave up */
	double severity;    /* from 0 to 1, within what that kind of fault can be */
};

enum count {
	SENT_BYTES,
	RECEIVED_BYTES,
	SENT_PACKETS,
	RECEIVED_PACKETS,
	ACK_TIMEOUTS,
	OUT_OF_ORDER,
	GAVE_UP,
	LINKS_LOST,
	RECOVERIES,
	SYMBOL_ERRORS, /* on Ethernet, the blocks that FEC could not repair */
	DAMAGED_PACKETS,
	WAITS,
	MARKS,
	PAUSES_SENT,
	PAUSES_RECEIVED,
	PCIE_CORRECTED,
	COUNTS
};

struct card {
	bool is_present, is_storage, is_up, has_address;
	unsigned number; /* in its device's name */
	unsigned gbps, pcie_width, gid_index;
	double totals[COUNTS];
};

#define CHECK_INTERVAL_S 600.0

enum moment {
	LAST_CHECK, /* where there is a periodic check */
	JOB_START,
	JOB_END,
	MOMENTS
};

/* A card keeps its position here whatever it is called. */
struct machine {
	struct card cards[MOST_CARDS];
};

/* The same seed gives the same job. */
struct job job_draw(uint64_t seed, bool has_network_fault);
void job_play(const struct job *job, unsigned node, struct machine at[MOMENTS]);

extern const char *const fault_names[FAULTS];
