/* Chooses the widths of a grid's columns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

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
	unsigned drop_turn; /* a narrow terminal loses column 1 first, then 2, and never 0 */
	const char *label;  /* of the row's entity, if the column shows just that */
	const struct metric *metric; /* likewise */
};

struct layout {
	const struct column *columns;
	size_t count;
	size_t terminal_columns; /* 0 for a pipe, where no column is dropped and none grows */
};

/* What the cells of one column ask for. All zeros is a column without a value. */
struct needs {
	bool has_value;
	size_t widest;
	size_t widest_allowed; /* of the cells that keep to the column's .most */
};

struct widths {
	size_t of[GRID_MOST_COLUMNS]; /* 0 for a column that is left out */
	size_t gap;
};

void needs_add(struct needs *needs, const struct column *column, size_t cell_width);
struct widths widths_choose(const struct layout *layout, const struct needs *needs);
