/* Limits that a guest under emulation can pass. test_limits.py builds rdmastat with them. */
#include "../../src/base/limits.h"

#undef LIMIT_OBJECTS
#undef LIMIT_LISTED_QPS
#undef LIMIT_COUNTER_SETS
#undef LIMIT_PROCESSES

#define LIMIT_OBJECTS 50
#define LIMIT_LISTED_QPS 20
#define LIMIT_COUNTER_SETS 2
#define LIMIT_PROCESSES 3
