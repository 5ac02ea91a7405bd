/* The parts of the table, which --top arranges in its own way. */
#pragma once

#include "format.h"
#include "view/grid.h"

/* Ports, the owners of each grouping, GPUs and QPs, in that order. Most have no rows. */
enum {
	SECTION_PORTS, /* with --metric, all the readings */
	SECTION_OWNERS,
	SECTION_GPUS = SECTION_OWNERS + GROUPING_COUNT,
	SECTION_QPS,
	SECTION_COUNT
};

/* Fills zeroed grids, which the caller frees. Returns what the heading says of --since's period. */
const char *table_fill(struct grid grids[SECTION_COUNT], const struct page *page);
/* The line with the time and the host. */
void table_put_heading(struct buffer *out, const struct page *page, const char *period);
/* Says, after an empty line, on which devices the owners are still being counted; or nothing. */
void table_put_uncounted(struct buffer *out, const struct page *page);
