/*
 * One run of `rdmastat --since`, on a made-up machine. Only the collectors are left out: their
 * batches are written here, and the rest is the product's own derive(), record and JSON.
 */
#pragma once

#include "buffer.h"
#include "job_model.h"

struct single_run {
	const char *host;
	const struct machine *machine;
	bool is_roce;
	double uptime_s;
	const char *own_record, *nodes_record; /* what earlier runs left; either may be NULL */
	struct buffer *report;		       /* gets the JSON, unless it is NULL */
};

/* A run without a report returns its record, which the caller frees. */
char *single_run(const struct config *config, const struct single_run *run);
