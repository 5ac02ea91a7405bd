/* The ways to print a report. Each writes whole lines. */
#pragma once

#include "buffer.h"
#include "view/terminal.h"

struct page {
	const struct snapshot *snapshot;
	const struct config *config;
	const char *host;
	const char *prefix; /* of graphite's paths; may be NULL */
	struct screen screen;
	bool lists_readings; /* the table has a row for each, in place of its usual columns */
	bool is_top;
};

struct format {
	const char *name;
	void (*write)(struct buffer *out, const struct page *page);
	bool shows_rates; /* so it has nothing to say after the first poll */
	bool detailed;	  /* as config_finish() takes it; only such a format can list QPs */
	bool is_trace;	  /* it has no .write: see formats/trace_loop.h */
};

void write_table(struct buffer *out, const struct page *page);
void write_top(struct buffer *out, const struct page *page);
void write_json(struct buffer *out, const struct page *page);
void write_putval(struct buffer *out, const struct page *page);
void write_graphite(struct buffer *out, const struct page *page);
void write_influx(struct buffer *out, const struct page *page);
void write_prometheus(struct buffer *out, const struct page *page);
/* What --health prints in place of the table. */
void write_verdict(struct buffer *out, const struct page *page);
/* What --check prints in place of a report. */
void write_check(struct buffer *out, const struct page *page);
/* Gives @put_one the last part of --check: the faults that the poll met, under their heading. */
void put_faults(struct buffer *out, const struct snapshot *snapshot,
		void (*put_one)(struct buffer *out, struct note note));
