/* What the table says below a row. */
#pragma once

#include "format.h"
#include "view/grid.h"

#define each_port_or_device(entity, snapshot)                                                      \
	vec_each(entity, &(snapshot)->entities)                                                    \
		if ((*(entity))->kind == ENTITY_PORT || (*(entity))->kind == ENTITY_DEVICE)

/* NAN only if both are unknown. */
double sum_of(const struct entity *entity, enum metric_id first, enum metric_id second);

/*
 * Has an error counter or a sign of congestion moved, or is a counter saturated? Metrics that have
 * one of the flags @left_out do not count.
 */
bool has_remarks_on_counters(const struct entity *entity, unsigned left_out);
/* Names each such counter, and an event that several count under one name only. */
void remark_on_counters(struct grid *grid, const struct entity *entity, unsigned left_out);
/* All that stands below a process or a group: its traffic, its limits and its errors. */
void remark_on_group(struct grid *grid, const struct entity *group, bool with_traffic);

/* The findings that no row has shown yet. */
struct unplaced {
	VEC(struct finding) list;
	bool is_brief; /* they are shown without their advice */
};

struct unplaced unplaced_findings(struct arena *arena, const struct page *page);
/* A port has its own and its device's; a device has its own and its ports'. */
bool has_findings(const struct unplaced *findings, const struct entity *entity);
/* Moves the entity's findings to the current row, as alerts. */
void place_findings(struct grid *grid, struct unplaced *findings, const struct entity *entity);
enum severity severity_of(enum health health);
