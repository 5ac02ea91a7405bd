#include "grid.h"

#include "escape.h"

#define REMARK_INDENT 2

struct remark {
	const char *text;
	struct remark *next;
};

struct grid_row {
	const char *cells[GRID_MOST_COLUMNS];
	size_t count;
	struct remark *remarks, *last_remark;
};

void grid_row(struct grid *grid)
{
	if (vec_add(&grid->rows, (struct grid_row){ 0 }))
		grid->arena.failed = true;
}

void grid_text(struct grid *grid, const char *text)
{
	if (grid->arena.failed)
		return;

	struct grid_row *row = vec_last(&grid->rows);

	row->cells[row->count++] = text ? arena_text(&grid->arena, text) : NULL;
}

void grid_add_remark(struct grid *grid, const char *text)
{
	struct remark *remark = arena_alloc(&grid->arena, sizeof(*remark));

	if (grid->arena.failed)
		return;
	*remark = (struct remark){ text, NULL };

	struct grid_row *row = vec_last(&grid->rows);

	*(row->remarks ? &row->last_remark->next : &row->remarks) = remark;
	row->last_remark = remark;
}

static size_t width_of(const char *text)
{
	return put_printable(NULL, text, SIZE_MAX);
}

/* Moves on to a new line if a word of @width does not fit, and writes the gap before it. */
static void make_room(struct buffer *out, size_t *at, size_t indent, size_t gap, size_t width)
{
	if (*at == indent)
		return;
	if (*at + gap + width <= PAGE_COLUMNS) {
		put_spaces(out, gap);
		*at += gap;
		return;
	}
	put_char(out, '\n');
	put_spaces(out, indent);
	*at = indent;
}

void put_wrapped(struct buffer *out, const char *text, size_t indent)
{
	size_t at = indent;

	while (*text) {
		size_t gap = strspn(text, " "), length = strcspn(text + gap, " ");
		char word[MESSAGE_SIZE];

		text_copy(word, length < sizeof(word) ? length + 1 : sizeof(word), text + gap);
		make_room(out, &at, indent, gap, width_of(word));
		at += put_printable(out, word, PAGE_COLUMNS - at);
		text += gap + length;
	}
	put_char(out, '\n');
}

static void put_remarks(struct buffer *out, const struct remark *remark)
{
	size_t at = REMARK_INDENT;

	if (!remark)
		return;
	put_spaces(out, REMARK_INDENT);
	for (; remark; remark = remark->next) {
		make_room(out, &at, REMARK_INDENT, 2, width_of(remark->text));
		at += put_printable(out, remark->text, PAGE_COLUMNS - at);
	}
	put_char(out, '\n');
}

/* 0 for a column that is left out. */
static size_t measure_column(const struct grid *grid, size_t position)
{
	const struct column *column = &grid->columns[position];
	size_t width =
		width_of(column->title) > column->least ? width_of(column->title) : column->least;
	bool has_value = false;

	vec_each(row, &grid->rows) {
		size_t needed = row->cells[position] ? width_of(row->cells[position]) : 0;

		has_value |= row->cells[position] != NULL;
		if (column->most && needed > column->most)
			needed = position ? column->most : 0;
		if (needed > width)
			width = needed;
	}
	return has_value || column->presence != OPTIONAL ? width : 0;
}

/* Returns the gap between columns: two spaces where there is room. */
static size_t measure(const struct grid *grid, size_t widths[GRID_MOST_COLUMNS])
{
	size_t last = grid->count - 1, total = 0, gaps = 0;

	for (size_t i = 0; i <= last; i++) {
		widths[i] = measure_column(grid, i);
		gaps += i && widths[i];
		/* A last column of text takes what is left, so only its least width counts. */
		total += i == last && grid->columns[i].align == LEFT && widths[i]
				 ? grid->columns[i].least
				 : widths[i];
	}
	for (size_t i = 0; i <= last; i++)
		if (grid->columns[i].presence == YIELDING && total + gaps > PAGE_COLUMNS &&
		    total + gaps - PAGE_COLUMNS < widths[i])
			widths[i] -= total + gaps - PAGE_COLUMNS;
	return total + 2 * gaps <= PAGE_COLUMNS ? 2 : 1;
}

static void put_cells(struct buffer *out, const struct grid *grid, const char *const *cells,
		      const size_t *widths, size_t gap)
{
	size_t at = 0, edge = 0;

	for (size_t i = 0; i < grid->count; i++) {
		const char *text = cells[i] ? cells[i] : "-";
		size_t width = width_of(text);
		bool is_left = grid->columns[i].align == LEFT;

		if (!widths[i])
			continue;
		if (!i && width > widths[i]) {
			put_printable(out, text, PAGE_COLUMNS);
			put_char(out, '\n');
			text = "";
		}

		size_t start = is_left || width > widths[i] ? edge : edge + widths[i] - width;

		/* Text can be cut, but half a number would be a wrong one. */
		if (start + (is_left ? 2 : width) > PAGE_COLUMNS)
			break;
		if (*text) {
			put_spaces(out, start - at);
			at = start + put_printable(out, text,
						   start + widths[i] > PAGE_COLUMNS
							   ? PAGE_COLUMNS - start
							   : widths[i]);
		}
		edge += widths[i] + gap;
	}
	put_char(out, '\n');
}

void grid_finish(struct grid *grid, struct buffer *out)
{
	const char *titles[GRID_MOST_COLUMNS];
	size_t widths[GRID_MOST_COLUMNS];

	out->failed |= grid->arena.failed;
	if (grid->rows.count && !out->failed) {
		size_t gap = measure(grid, widths);

		for (size_t i = 0; i < grid->count; i++)
			titles[i] = grid->columns[i].title;
		put_char(out, '\n');
		put_cells(out, grid, titles, widths, gap);
		vec_each(row, &grid->rows) {
			put_cells(out, grid, row->cells, widths, gap);
			put_remarks(out, row->remarks);
		}
	}
	vec_free(&grid->rows);
	arena_free(&grid->arena);
}
