/* The job that reads the host's memory and its huge-page pools. */
#pragma once

#include "worker/env.h"

struct hugepage_pool {
	uint64_t size_bytes;
	double pages, free_pages; /* NAN if unread */
};

struct host_batch {
	struct batch batch;
	double memory_total_bytes, hugepage_default_bytes; /* NAN if unread */
	SLICE(struct hugepage_pool) pools;		   /* by size */
};

struct job *host_job_new(struct env *env);
