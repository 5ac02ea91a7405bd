/* What is known about a kernel counter from its name. */
#pragma once

#include <stdbool.h>

/* A file in a port's counters/ or counters_ext/ directory. */
struct standard_counter {
	const char *name;
	unsigned bits;	  /* it sticks at 2^bits - 1 */
	unsigned scale;	  /* to bytes */
	bool may_be_wide; /* has 64 bits on a port with extended counters */
	unsigned flags;	  /* of enum metric_flag */
};

/* A port that has this file has extended counters. One that lacks it may have them too. */
#define PROOF_OF_WIDE_COUNTERS "unicast_xmit_packets"

/* A port that has this counter is bnxt_re's, whose standard counters wrap and never saturate. */
#define PROOF_OF_WRAPPING "rx_roce_discards"
/*
 * The first of mlx5's counters. The standard counters of such a device are those of its PCI
 * function, whichever port is asked. In switchdev mode it is the device's, and a port's has the
 * prefix.
 */
#define PROOF_OF_FUNCTION_COUNTERS "rx_write_requests"
#define VPORT_PREFIX "vport_"

/* qedr, which sits on this driver's functions, fails each read of a standard counter. */
#define DRIVER_WITHOUT_STANDARD_COUNTERS "qede"
/* What a standard file holds where the port has no such counter. */
#define TEXT_OF_NO_COUNTER "N/A (no PMA)"

/* NULL for a name that is not standard. */
const struct standard_counter *trait_standard(const char *name);

enum trait {
	TRAIT_GAUGE,		  /* goes up and down */
	TRAIT_SETTING,		  /* lies among the counters without being a reading */
	TRAIT_ERRORS,		  /* counts something that went wrong */
	TRAIT_ALL_ONES_IS_ABSENT, /* the firmware answers so when it has no value */
	TRAIT_LEAN,		  /* part of the lean preset, though it feeds no common name */
	TRAIT_IWARP_ONLY,	  /* stays 0 when the adapter runs RoCE */
	TRAIT_PORT_ONLY,	  /* a QP counter set has the name too, but never counts it */
};

bool has_trait(const char *name, enum trait trait);
