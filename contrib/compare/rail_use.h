/*
 * What bytes can tell. A synchronous job moves the same bytes on a slow node as on the others, so
 * they only compare the rails of one node, and say whether the job was on RDMA at all.
 */
#pragma once

#include "clues.h"

/* Fills in each rail's use, and finds the ports and the rails that stood idle beside busy ones. */
void find_rail_use(struct clues *found);
/* Remarks on a job that moved its bytes through the kernel's stack instead. */
void find_kernel_stack(struct clues *found, const struct node_list *nodes);

/* Less than this is management traffic and chatter, and no job's. */
#define LEAST_BUSY_BYTES 1e7
