/* Lays out rows of text in columns that fit PAGE_COLUMNS. Any text is safe to put in. */
#pragma once

#include "buffer.h"
#include "snapshot.h"

#define PAGE_COLUMNS 100
#define GRID_MOST_COLUMNS 16

struct column {
	const char *title;
	enum {
		RIGHT,
		LEFT
	} align;
	unsigned least, most; /* columns; a .most of 0 leaves a number whole */
	enum {
		ALWAYS,
		OPTIONAL, /* left out where no row has a value */
		YIELDING  /* cut where it would push the others off the page */
	} presence;
};

/* Set .columns and .count; the rest starts as zeros. */
struct grid {
	const struct column *columns;
	size_t count;
	VEC(struct grid_row) rows;
	struct arena arena;
};

/* Starts a row. A first cell that is too long gets a line of its own; others are cut. */
void grid_row(struct grid *grid);
/* Adds the row's next cell. NULL shows as "-". */
void grid_text(struct grid *grid, const char *text);
/* Adds to what stands on lines below the row. */
void grid_add_remark(struct grid *grid, const char *text);
#define grid_remark(grid, ...) grid_add_remark(grid, arena_printf(&(grid)->arena, __VA_ARGS__))
/* Writes the grid after an empty line, unless it has no rows, and frees it. */
void grid_finish(struct grid *grid, struct buffer *out);

/*
 * Writes @text from column @indent on, which the caller has reached, over as many lines as
 * needed.
 */
void put_wrapped(struct buffer *out, const char *text, size_t indent);
