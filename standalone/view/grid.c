#include "view/grid.h"

#include "escape.h"

#define REMARK_INDENT "  "
#define ALERT_MARK "  ! "

struct remark {
	const char *text;
	bool is_alert;
	struct remark *next;
};

struct grid_row {
	const char *cells[GRID_MOST_COLUMNS];
	size_t count;
	struct {
		size_t column;
		const char *summary, *whole; /* NULL in a row without a list */
	} list;
	struct remark *remarks, *last_remark;
	enum severity severity; /* of its worst alert */
	enum trouble trouble;
	double traffic;
	size_t position;
};

void grid_begin(struct grid *grid, const char *noun, const struct column *columns, size_t count)
{
	grid->noun = noun;
	for (size_t i = 0; i < count; i++)
		grid_add_column(grid, columns[i]);
}

void grid_add_column(struct grid *grid, struct column column)
{
	if (grid->count < GRID_MOST_COLUMNS)
		grid->columns[grid->count++] = column;
}

void grid_row(struct grid *grid)
{
	arena_add(&grid->arena, &grid->rows, (struct grid_row){ .position = grid->rows.count });
}

void grid_text(struct grid *grid, const char *text)
{
	struct grid_row *row = grid->arena.failed ? NULL : vec_last(&grid->rows);

	if (row && row->count < grid->count)
		row->cells[row->count++] = text ? arena_text(&grid->arena, text) : NULL;
}

void grid_fixed(struct grid *grid, double value, int decimals)
{
	grid_text(grid, isnan(value) ? NULL : formatted("%.*f", decimals, value));
}

void grid_short(struct grid *grid, double value, double base)
{
	const char *unit = base == 1000 ? " kMGTPE" : " KMGTPE";

	for (; value >= 999.5 && unit[1]; unit++)
		value /= base;

	int decimals = value < 99.95 && value != (double)(int)value;

	grid_text(grid,
		  isnan(value) ? NULL : formatted("%.*f%.*s", decimals, value, *unit != ' ', unit));
}

void grid_list(struct grid *grid, const char *summary, const char *whole)
{
	grid_text(grid, grid->screen.columns ? whole : summary);
	if (grid->arena.failed)
		return;

	struct grid_row *row = vec_last(&grid->rows);

	row->list.column = row->count - 1;
	row->list.summary = arena_text(&grid->arena, summary);
	row->list.whole = arena_text(&grid->arena, whole);
}

void grid_add_remark(struct grid *grid, enum severity severity, const char *text)
{
	struct remark content = { text, .is_alert = severity != SEVERITY_OKAY };
	struct remark *remark = arena_copy(&grid->arena, &content, sizeof(content));

	if (grid->arena.failed)
		return;

	struct grid_row *row = vec_last(&grid->rows);

	*(row->remarks ? &row->last_remark->next : &row->remarks) = remark;
	row->last_remark = remark;
	row->severity = MAX(row->severity, severity);
}

void grid_weigh(struct grid *grid, enum trouble trouble, double traffic)
{
	if (grid->arena.failed)
		return;
	vec_last(&grid->rows)->trouble = trouble;
	vec_last(&grid->rows)->traffic = traffic > 0 ? traffic : 0;
}

static int by_interest(const void *a, const void *b)
{
	const struct grid_row *x = a, *y = b;

	if (x->severity != y->severity)
		return ORDER(y->severity, x->severity);
	if (x->trouble != y->trouble)
		return ORDER(y->trouble, x->trouble);
	return x->traffic != y->traffic ? ORDER(y->traffic, x->traffic)
					: ORDER(x->position, y->position);
}

void grid_sort(struct grid *grid)
{
	vec_sort(&grid->rows, by_interest);
}

static size_t width_of(const char *text)
{
	return put_printable(NULL, text, SIZE_MAX);
}

/* Writes lines. Each ends its own colour, so that the text can be cut after any of them. */
struct pen {
	struct buffer *out;
	size_t columns;
	const char *colour; /* an escape sequence, or NULL */
	size_t indent, at;
};

static struct pen pen_for(struct buffer *out, const struct screen *screen, enum severity severity)
{
	const char *colour = severity == SEVERITY_FAILURE   ? "\033[31m"
			     : severity == SEVERITY_WARNING ? "\033[33m"
							    : NULL;

	return (struct pen){ out, page_columns(screen),
			     .colour = screen->has_colour ? colour : NULL };
}

static void begin_line(struct pen *pen, const char *start)
{
	put(pen->out, pen->colour ? pen->colour : "");
	put(pen->out, start);
	pen->at = pen->indent = strlen(start);
}

static void end_line(const struct pen *pen)
{
	put(pen->out, pen->colour ? "\033[m\n" : "\n");
}

static void wrap_line(struct pen *pen)
{
	size_t indent = pen->indent;

	end_line(pen);
	begin_line(pen, "");
	put_spaces(pen->out, indent);
	pen->at = pen->indent = indent;
}

/* Writes @text after a gap, or else on a new line, where it is cut if it still does not fit. */
static void put_unbroken(struct pen *pen, size_t gap, const char *text)
{
	if (pen->at > pen->indent && pen->at + gap + width_of(text) > pen->columns)
		wrap_line(pen);
	if (pen->at > pen->indent) {
		put_spaces(pen->out, gap);
		pen->at += gap;
	}
	pen->at += put_printable(pen->out, text, pen->columns - pen->at);
}

static void put_words(struct pen *pen, const char *text)
{
	while (*text) {
		size_t gap = strspn(text, " "), length = strcspn(text + gap, " ");

		put_unbroken(pen, gap, formatted("%.*s", (int)length, text + gap));
		text += gap + length;
	}
}

void put_wrapped(struct buffer *out, const char *text, size_t indent)
{
	struct pen pen = { out, PAGE_COLUMNS, NULL, indent, indent };

	put_words(&pen, text);
	end_line(&pen);
}

void put_sentence(struct buffer *out, const struct screen *screen, const char *text)
{
	struct pen pen = { out, .columns = screen->columns ? screen->columns : SIZE_MAX };

	put_char(out, '\n');
	put_words(&pen, text);
	end_line(&pen);
}

void put_line(struct buffer *out, const struct screen *screen, enum severity severity,
	      const char *text)
{
	struct pen pen = pen_for(out, screen, severity);

	begin_line(&pen, "");
	put_unbroken(&pen, 0, text);
	end_line(&pen);
}

size_t keep_lines(struct buffer *out, size_t start, size_t most_lines)
{
	size_t lines = 0, end = start;

	for (; end < out->length && lines < most_lines; end++)
		lines += out->bytes[end] == '\n';
	out->length = end;
	return lines;
}

static void put_remarks(struct pen pen, const struct remark *remark, bool only_alerts)
{
	for (; remark && remark->is_alert; remark = remark->next) {
		begin_line(&pen, ALERT_MARK);
		put_words(&pen, remark->text);
		end_line(&pen);
	}
	if (!remark || only_alerts)
		return;
	pen.colour = NULL;
	begin_line(&pen, REMARK_INDENT);
	for (; remark; remark = remark->next) {
		if (pen.indent + width_of(remark->text) <= pen.columns) {
			put_unbroken(&pen, 2, remark->text);
			continue;
		}
		if (pen.at > pen.indent)
			wrap_line(&pen);
		put_words(&pen, remark->text);
	}
	end_line(&pen);
}

static struct widths measure(const struct grid *grid)
{
	struct needs needs[GRID_MOST_COLUMNS] = { 0 };

	vec_each(row, &grid->rows)
		for (size_t i = 0; i < grid->count; i++)
			if (row->cells[i])
				needs_add(&needs[i], &grid->columns[i], width_of(row->cells[i]));
	return widths_choose(&(struct layout){ grid->columns, grid->count, grid->screen.columns },
			     needs);
}

static void put_cells(struct pen pen, const struct grid *grid, const char *const *cells,
		      const struct widths *widths)
{
	size_t edge = 0;

	begin_line(&pen, "");
	for (size_t i = 0; i < grid->count; i++) {
		const char *text = cells[i] ? cells[i] : "-";
		size_t width = width_of(text), room = widths->of[i];
		bool is_left = grid->columns[i].align == LEFT;

		if (!room)
			continue;
		if (!i && width > room) {
			put_unbroken(&pen, 0, text);
			wrap_line(&pen);
			text = "";
		}

		size_t start = is_left || width > room ? edge : edge + room - width;

		/* Text can be cut, but half a number would be a wrong one. */
		if (start + (is_left ? 2 : width) > pen.columns)
			break;
		if (*text) {
			put_spaces(pen.out, start - pen.at);
			pen.at = start +
				 put_printable(pen.out, text, MIN(room, pen.columns - start));
		}
		edge += room + widths->gap;
	}
	end_line(&pen);
}

/* The places that a column of text has on the page. */
static size_t room_of(const struct widths *widths, size_t column, size_t page)
{
	size_t edge = 0;

	for (size_t i = 0; i < column; i++)
		edge += widths->of[i] ? widths->of[i] + widths->gap : 0;
	return MIN(widths->of[column], page - MIN(edge, page));
}

/* Returns the lines that the cells took, without the remarks. */
static size_t put_row(const struct grid *grid, struct buffer *out, struct grid_row row,
		      const struct widths *widths, bool only_alerts)
{
	struct pen pen = pen_for(out, &grid->screen, row.severity);
	const char **list = &row.cells[row.list.column];
	char text[MESSAGE_SIZE];
	struct remark whole_list = { text, .next = row.remarks };
	size_t start = out->length;

	if (row.list.whole && (strcmp(*list, row.list.whole) != 0 ||
			       width_of(*list) > room_of(widths, row.list.column, pen.columns))) {
		format_into(text, "on %s", row.list.whole);
		*list = row.list.summary;
		row.remarks = &whole_list;
	}
	put_cells(pen, grid, row.cells, widths);

	size_t lines = keep_lines(out, start, SIZE_MAX);

	put_remarks(pen, row.remarks, only_alerts);
	return lines;
}

static void put_left_out(const struct grid *grid, struct buffer *out, size_t shown)
{
	size_t sick = 0;

	for (size_t i = shown; i < grid->rows.count; i++)
		sick += grid->rows.at[i].severity >= SEVERITY_WARNING;
	put_line(out, &grid->screen, sick ? grid->rows.at[shown].severity : SEVERITY_OKAY,
		 formatted("%zu of %zu %s not shown%s", grid->rows.count - shown, grid->rows.count,
			   grid->noun, sick ? formatted(", %zu of them sick", sick) : ""));
}

size_t grid_put(const struct grid *grid, struct buffer *out, size_t most_lines)
{
	const char *titles[GRID_MOST_COLUMNS];
	size_t start = out->length, lines = 2, shown = 0;

	out->failed |= grid->arena.failed;
	if (!grid->rows.count || !most_lines || out->failed)
		return 0;

	struct widths widths = measure(grid);

	for (size_t i = 0; i < grid->count; i++)
		titles[i] = grid->columns[i].title;
	put_char(out, '\n');
	put_cells(pen_for(out, &grid->screen, SEVERITY_OKAY), grid, titles, &widths);
	for (; shown < grid->rows.count; shown++) {
		size_t row_start = out->length, lines_for_count = shown + 1 < grid->rows.count;
		bool is_crowded = grid->prefers_rows && grid->rows.at[shown].trouble != GAVE_UP &&
				  lines + grid->rows.count - shown >= most_lines;
		size_t cell_lines = put_row(grid, out, grid->rows.at[shown], &widths, is_crowded);
		/* Only the first row may lose remarks, since nothing would stand in its place. */
		size_t needed = shown ? keep_lines(out, row_start, SIZE_MAX) : cell_lines;

		if (lines + needed + lines_for_count > most_lines) {
			out->length = shown ? row_start : start + (most_lines > 1);
			put_left_out(grid, out, shown);
			break;
		}
		lines += keep_lines(out, row_start, most_lines - lines - lines_for_count);
	}
	return keep_lines(out, start, most_lines);
}
