/* What is known about a kernel counter from its name. */
#pragma once

#include <stdbool.h>

/* A file in a port's counters/ or counters_ext/ directory. */
struct standard_counter {
	const char *name;
	unsigned bits;	  /* it sticks at 2^bits - 1 */
	unsigned scale;	  /* to bytes */
	bool may_be_wide; /* has 64 bits on a port with extended counters */
	bool lean;
};

/* A port that has this file has extended counters. One that lacks it may have them too. */
#define PROOF_OF_WIDE_COUNTERS "unicast_xmit_packets"

/* NULL for a name that is not standard. */
const struct standard_counter *trait_standard(const char *name);

enum trait {
	TRAIT_GAUGE,		  /* goes up and down */
	TRAIT_SETTING,		  /* lies among the counters without being a reading */
	TRAIT_ERRORS,		  /* counts something that went wrong */
	TRAIT_ALL_ONES_IS_ABSENT, /* the firmware answers so when it has no value */
	TRAIT_PORT_ONLY,	  /* a QP counter set has the name too, but never counts it */
};

bool has_trait(const char *name, enum trait trait);
