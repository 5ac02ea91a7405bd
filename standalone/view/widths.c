#include "view/widths.h"

#include <string.h>
#include <sys/param.h>

/* Text that is cut shorter than this says nothing. */
#define NARROWEST_TEXT 8

void needs_add(struct needs *needs, const struct column *column, size_t cell_width)
{
	needs->has_value = true;
	needs->widest = MAX(needs->widest, cell_width);
	if (!column->most || cell_width <= column->most)
		needs->widest_allowed = MAX(needs->widest_allowed, cell_width);
}

static size_t least_width(const struct column *column)
{
	return MAX(strlen(column->title), column->least);
}

/* A first cell that is too long gets a line of its own, and so needs no room. */
static size_t usual_width(const struct column *column, const struct needs *needs, bool is_first)
{
	bool is_cut = !is_first && needs->widest > needs->widest_allowed;

	if (!needs->has_value && column->presence == OPTIONAL)
		return 0;
	return MAX(least_width(column), is_cut ? column->most : needs->widest_allowed);
}

/* A last column of text takes what is left, so only its least width counts. */
static bool takes_the_rest(const struct layout *layout, size_t position)
{
	return position == layout->count - 1 && layout->columns[position].align == LEFT;
}

static size_t line_width(const struct layout *layout, const struct widths *widths, size_t gap)
{
	size_t total = 0;

	for (size_t i = 0; i < layout->count; i++)
		if (widths->of[i])
			total += (i ? gap : 0) + (takes_the_rest(layout, i)
							  ? layout->columns[i].least
							  : widths->of[i]);
	return total;
}

static void cut_yielding(const struct layout *layout, struct widths *widths)
{
	size_t total = line_width(layout, widths, 1);

	for (size_t i = 0; i < layout->count; i++)
		if (layout->columns[i].presence == YIELDING && total > PAGE_COLUMNS &&
		    total - PAGE_COLUMNS < widths->of[i])
			widths->of[i] -= total - PAGE_COLUMNS;
}

static bool is_too_wide(const struct layout *layout, const struct widths *widths)
{
	return line_width(layout, widths, 1) > layout->terminal_columns;
}

/* Takes one place from the widest column of text. Returns false if none can spare one. */
static bool narrow_text(const struct layout *layout, struct widths *widths)
{
	size_t *widest = NULL;

	for (size_t i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];

		if (column->align == LEFT && !takes_the_rest(layout, i) &&
		    widths->of[i] > MAX(least_width(column), NARROWEST_TEXT) &&
		    (!widest || widths->of[i] > *widest))
			widest = &widths->of[i];
	}
	if (widest)
		--*widest;
	return widest;
}

static void fit_terminal(const struct layout *layout, const struct needs *needs,
			 struct widths *widths)
{
	for (unsigned turn = 1; turn <= layout->count && is_too_wide(layout, widths); turn++)
		for (size_t i = 0; i < layout->count; i++)
			if (layout->columns[i].drop_turn == turn)
				widths->of[i] = 0;
	while (is_too_wide(layout, widths) && narrow_text(layout, widths))
		continue;
	for (size_t i = 0; i < layout->count; i++) {
		size_t total = line_width(layout, widths, 1);
		size_t spare = layout->terminal_columns - MIN(total, layout->terminal_columns);

		if (!widths->of[i] || needs[i].widest <= widths->of[i])
			continue;
		/* A first cell is never cut, so a part of what it needs would not help it. */
		if (takes_the_rest(layout, i) || widths->of[i] + spare >= needs[i].widest)
			widths->of[i] = needs[i].widest;
		else if (i)
			widths->of[i] += spare;
	}
}

struct widths widths_choose(const struct layout *layout, const struct needs *needs)
{
	size_t page = layout->terminal_columns ? layout->terminal_columns : PAGE_COLUMNS;
	struct widths widths = { 0 };

	for (size_t i = 0; i < layout->count; i++)
		widths.of[i] = usual_width(&layout->columns[i], &needs[i], i == 0);
	if (layout->terminal_columns)
		fit_terminal(layout, needs, &widths);
	else
		cut_yielding(layout, &widths);
	widths.gap = line_width(layout, &widths, 2) <= page ? 2 : 1;
	return widths;
}
