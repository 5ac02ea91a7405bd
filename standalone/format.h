/* The ways to print a report. Each writes whole lines, and names no metric but the table. */
#pragma once

#include "buffer.h"
#include "snapshot.h"
#include "view/screen.h"

struct page {
	const struct snapshot *snapshot;
	const struct config *config;
	const char *host;
	const char *prefix; /* of graphite's paths; may be NULL */
	struct screen screen;
	bool is_live;		  /* the table is for --top */
	const char *last_message; /* on stderr, for --top to show; may be NULL */
};

struct format {
	const char *name;
	void (*write)(struct buffer *out, const struct page *page);
	bool shows_rates; /* so it has nothing to say after the first poll */
	bool detailed;	  /* as config_finish() takes it; only such a format can list QPs */
	bool fits_screen; /* it looks at page->screen */
	bool is_trace;	  /* it has no .write: see record.h */
};

/* The tag that entity->keys[@position] is the value of, or NULL if there is no such key. */
const char *series_tag(const struct entity *entity, size_t position);

void write_table(struct buffer *out, const struct page *page);
void write_top(struct buffer *out, const struct page *page);
void write_json(struct buffer *out, const struct page *page);
void write_putval(struct buffer *out, const struct page *page);
void write_graphite(struct buffer *out, const struct page *page);
void write_influx(struct buffer *out, const struct page *page);
void write_prometheus(struct buffer *out, const struct page *page);
/* What --health prints in place of the table. */
void write_verdict(struct buffer *out, const struct page *page);
/* The part of the table that --since adds. */
void put_totals(struct buffer *out, const struct page *page);
/* With --since: each port's errors and congestion, and the line that says who was at fault. */
void put_errors_and_congestion(struct buffer *out, const struct page *page);
void put_blame(struct buffer *out, const struct page *page);
/* What --check prints in place of a report. */
void write_check(struct buffer *out, const struct page *page);
