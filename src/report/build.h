/*
 * Filling a report. When memory is short these set report->arena.failed and the report is dropped
 * as a whole, so callers need not check, and may pass on a NULL entity.
 */
#pragma once

#include "report/report.h"

/* Empties the report and keeps its room. */
void report_reset(struct report *report);
void report_free(struct report *report);

/* With room for that many. Keys and texts must last as long as the report. */
struct entity *report_add(struct report *report, enum entity_kind kind, size_t labels,
			  size_t readings);
const char *report_number(struct report *report, uint64_t number);
__attribute__((format(printf, 2, 3))) const char *report_text(struct report *report,
							      const char *format, ...);
void report_event(struct report *report, enum severity severity, const struct entity *entity,
		  const struct metric *metric, const char *text);

void add_label(struct entity *entity, struct label label);
/* An empty or NULL text adds nothing. */
void add_text(struct entity *entity, const char *name, const char *text);
void add_number(struct entity *entity, const char *name, enum label_type type, uint64_t number);
/* Adds nothing if the value is NAN or the metric is not selected. */
void add_gauge(struct entity *entity, const struct config *config, enum metric_id id, double value);
void add_reading(struct entity *entity, struct reading reading);
