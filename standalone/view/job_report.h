/* What --since shows in place of the table's ports: what they moved, and what went wrong. */
#pragma once

#include "format.h"
#include "view/grid.h"

/* A row for each port that was used or has something to say. Returns a summary for the heading. */
const char *job_report_fill(struct grid *grid, const struct page *page);
/* The last line, which says whether this node was at fault. */
void job_report_put_blame(struct buffer *out, const struct page *page);
