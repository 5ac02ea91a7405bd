/* What bounds rdmacompare's memory and time. docs/compare.md says what happens past each. */
#pragma once

#define MOST_NODES 65536
#define MOST_REPORT_MIB 32
#define MOST_DEPTH 16	   /* of a report's brackets */
#define MOST_ELEMENTS 4096 /* ports, devices or findings of a report, each */
/* The parser reads a text again from its start for each line that continues it. */
#define MOST_LINES_OF_A_TEXT 64

#define MOST_REPORT_BYTES ((size_t)MOST_REPORT_MIB << 20)
#define HOST_SIZE 256 /* with the final NUL */

/* One of these as a text, for a message. */
#define DIGITS(bound) DIGITS_OF(bound)
#define DIGITS_OF(number) #number
