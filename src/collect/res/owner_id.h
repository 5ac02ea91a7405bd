/* Who owns an RDMA object. */
#pragma once

#include <stdint.h>

/* A pid together with its start time, so that a reused pid is another owner. Never 0. */
typedef uint64_t owner_id;

#define OWNER_PID_BITS 22
#define OWNER_UNKNOWN ((owner_id)1 << OWNER_PID_BITS)
#define OWNER_KERNEL ((owner_id)2 << OWNER_PID_BITS)

static inline owner_id owner_of(uint32_t pid, uint64_t start_ticks)
{
	return start_ticks << OWNER_PID_BITS | pid;
}

/* 0 for the two owners that are no process. */
static inline uint32_t owner_pid(owner_id owner)
{
	return (uint32_t)(owner & ((1U << OWNER_PID_BITS) - 1));
}
