/* The readings of one group, in total or on one device. Gauges start afresh; counters go on. */
#pragma once

#include "report/scene.h"

struct row_counter {
	const struct metric *metric;
	uint64_t total, rise;
	uint64_t reported_ns; /* 0 until it has been */
};

/* Starts as zeros and a call to row_begin(). */
struct row {
	char *device;			  /* NULL for the total */
	bool present;			  /* in this poll */
	bool sets_lag;			  /* a device's counter sets were not read in this poll */
	bool bytes_lag;			  /* exclusive bytes wait for a look at a device's owners */
	double gauges[GROUP_GAUGE_COUNT]; /* by HELD() of the metric; NAN for none */
	uint64_t gpus;			  /* a bit for each index */
	uint32_t sent;			  /* a bit for each gauge that was ever reported */
	VEC(struct row_counter) counters;
};

void row_begin(struct row *row);
/* @known are the counts that the device gives for every owner. */
void row_add_holding(struct row *row, const struct holding *holding, unsigned known);
/* Call once for each member, however many devices it uses. */
void row_add_process(struct row *row, const struct scene *scene, const struct process *process);
/* History counts only towards a counter's first report: later it would pass for a spike. */
int row_add_gain(struct row *row, struct gain gain);

/* Adds its entity, or returns NULL. A row that is no longer present gives its final zeros. */
struct entity *row_report(struct row *row, struct report *report, const struct scene *scene,
			  size_t labels);
void row_free(struct row *row);
