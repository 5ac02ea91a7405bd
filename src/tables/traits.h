/* What is known about a kernel counter from its name. */
#pragma once

#include <stdbool.h>

/* A file in a port's counters/ or counters_ext/ folder. */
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
/* Goes up and down, so it is a gauge. */
bool trait_is_level(const char *name);
/* Lies among the counters without being a reading. */
bool trait_is_setting(const char *name);
/* Counts something that went wrong. */
bool trait_is_trouble(const char *name);
/* The firmware answers with all ones when it has no value. */
bool trait_all_ones_is_absent(const char *name);
/* A counter set has the name too, but never counts it. */
bool trait_is_port_only(const char *name);
