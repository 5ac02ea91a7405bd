/* What the table says of counters and findings below a row. */
#pragma once

#include "format.h"
#include "view/grid.h"

/* Has an error counter or a sign of congestion moved, or is a counter saturated? */
bool has_remarks_on_counters(const struct entity *entity);
/* Names each of them, and each event under one name only. */
void remark_on_counters(struct grid *grid, const struct entity *entity);

/* The findings that no row has shown yet. */
struct unplaced {
	VEC(struct finding) list;
	bool is_brief; /* they are shown without their advice */
};

struct unplaced unplaced_findings(struct arena *arena, const struct page *page);
/* A port has its own and its device's; a device has its own and its ports'. */
bool has_findings(const struct unplaced *findings, const struct entity *entity);
/* Moves those of the entity to the current row, as alerts. */
void place_findings(struct grid *grid, struct unplaced *findings, const struct entity *entity);
enum severity severity_of(enum health health);
