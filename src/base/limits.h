/* What bounds the memory and time of a poll. docs/performance.md says what happens past each. */
#pragma once

#define LIMIT_DEVICES 1024
#define LIMIT_PORTS 256		/* a device */
#define LIMIT_COUNTERS 4096	/* a port or device */
#define LIMIT_NAMES 32768	/* different counter names on the host */
#define LIMIT_OBJECTS 4000000	/* QPs, CQs, PDs or MRs, each, a device */
#define LIMIT_LISTED_QPS 250000 /* a device */
#define LIMIT_COUNTER_SETS 4096 /* a device */
#define LIMIT_PROCESSES 16384
#define LIMIT_GPUS 64
#define LIMIT_PATTERNS 1024 /* an option */
#define LIMIT_FAULTS 4096
#define LIMIT_ABSENT_ADAPTERS 64 /* that the health rules remember */
#define LIMIT_EXPECTATIONS 16	 /* different speeds */
#define LIMIT_ENDED_SERIES 64	 /* of ports and devices that have left or changed their name */
#define LIMIT_CONFIG_BYTES (1 << 20)
#define LIMIT_WRONG_LINES 20 /* of a configuration file */

/* These count the final NUL. */
#define DEVICE_NAME_SIZE 256	   /* in a saved tree */
#define KERNEL_DEVICE_NAME_SIZE 64 /* IB_DEVICE_NAME_MAX */
#define NETDEV_NAME_SIZE 16
#define COUNTER_NAME_SIZE 256
#define JOB_ID_SIZE 48
#define PATTERN_SIZE 512
#define CMDLINE_SIZE 4096
#define MESSAGE_SIZE 1024
