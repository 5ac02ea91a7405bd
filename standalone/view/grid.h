/*
 * Lays out rows of text in columns that fit a terminal, or else PAGE_COLUMNS. Any text is safe to
 * put in.
 */
#pragma once

#include "buffer.h"
#include "view/terminal.h"
#include "view/widths.h"

struct grid {
	struct screen screen;
	const char *noun; /* for its rows, in the plural */
	struct column columns[GRID_MOST_COLUMNS];
	size_t count;
	VEC(struct grid_row) rows;
	bool prefers_rows;  /* where lines are short, remarks give way to further rows */
	struct arena arena; /* the caller frees it */
};

enum trouble {
	NO_TROUBLE,
	COUNTED_ERRORS,
	GAVE_UP
};

static inline size_t page_columns(const struct screen *screen)
{
	return screen->columns ? screen->columns : PAGE_COLUMNS;
}

/* Gives a zeroed grid its columns. Set .screen before the first row. */
void grid_begin(struct grid *grid, const char *noun, const struct column *columns, size_t count);
/* Columns past GRID_MOST_COLUMNS are left out, with their cells. */
void grid_add_column(struct grid *grid, struct column column);
/* Starts a row. A first cell that is too long gets a line of its own; others are cut. */
void grid_row(struct grid *grid);
/* Adds the row's next cell. NULL shows as "-". */
void grid_text(struct grid *grid, const char *text);
/* NAN shows as "-". A short number has three digits: 12.3k for a @base of 1000, 12.3K for 1024. */
void grid_fixed(struct grid *grid, double value, int decimals);
void grid_short(struct grid *grid, double value, double base);
/* Adds a cell that lists things. Unless a terminal has room for the @whole, that stands below. */
void grid_list(struct grid *grid, const char *summary, const char *whole);
/*
 * Adds to what stands below the row, and keeps @text, not a copy. A warning or a failure marks the
 * row as sick and gets a line of its own; add those first.
 */
void grid_add_remark(struct grid *grid, enum severity severity, const char *text);
#define grid_remark(grid, ...)                                                                     \
	grid_add_remark(grid, SEVERITY_OKAY, arena_printf(&(grid)->arena, __VA_ARGS__))
/* Tells grid_sort() what the row has met, and how busy it is. NAN counts as idle. */
void grid_weigh(struct grid *grid, enum trouble trouble, double traffic);

/* Puts sick rows first, then troubled ones, then busy ones. Equal rows keep their order. */
void grid_sort(struct grid *grid);
/*
 * Writes the grid after an empty line, unless it has no rows. Where it would pass @most_lines, its
 * last line counts the rows that are left out. Returns the lines written.
 */
size_t grid_put(const struct grid *grid, struct buffer *out, size_t most_lines);

/* Writes @text from column @indent on, which the caller has reached, and wraps it there. */
void put_wrapped(struct buffer *out, const char *text, size_t indent);
/* After an empty line. It is wrapped on a terminal, and is one line for a script to find. */
void put_sentence(struct buffer *out, const struct screen *screen, const char *text);
/* One line, cut to the page, in the colour of its severity. */
void put_line(struct buffer *out, const struct screen *screen, enum severity severity,
	      const char *text);
/* Keeps at most @most_lines of the text from offset @start on. Returns how many it kept. */
size_t keep_lines(struct buffer *out, size_t start, size_t most_lines);
