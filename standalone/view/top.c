/* One frame of --top: the verdict, and the table's sections, sorted, and cut to the window. */
#include "output.h"
#include "view/remarks.h"
#include "view/table.h"
#include "view/verdict_text.h"

#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[K"
/* An empty line, the titles, a row, and the count of the others. */
#define SMALLEST_SECTION_LINES 4

static void put_verdict(struct buffer *out, const struct page *page)
{
	struct buffer line = { 0 };

	put_verdict_line(&line, page->snapshot);
	out->failed |= line.failed;
	if (!line.failed) {
		line.bytes[line.length - 1] = '\0';
		put_line(out, &page->screen, severity_of(page->snapshot->health), line.bytes);
	}
	buffer_free(&line);
}

/*
 * Each section leaves a third of its room to those after it, or their smallest size if more. The
 * ports leave less if they then all fit.
 */
static void put_sections(struct buffer *out, const struct grid grids[SECTION_COUNT], size_t room)
{
	size_t wanted[SECTION_COUNT];

	for (size_t i = 0, start = out->length; i < SECTION_COUNT; i++) {
		wanted[i] = grid_put(&grids[i], out, SIZE_MAX);
		out->length = start;
	}
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		size_t later_most = 0, later_least = 0;

		for (size_t later = i + 1; later < SECTION_COUNT; later++) {
			later_most += wanted[later];
			later_least += MIN(wanted[later], SMALLEST_SECTION_LINES);
		}

		size_t kept_free = MIN(later_most, MAX(room / 3, later_least));
		size_t all_rows = MIN(wanted[i], grids[i].rows.count + SMALLEST_SECTION_LINES);

		if (grids[i].prefers_rows && grids[i].rows.count + 2 + later_least <= room)
			kept_free = MAX(MIN(kept_free, room - MIN(all_rows, room)), later_least);

		size_t own = MAX(room - MIN(kept_free, room), SMALLEST_SECTION_LINES);

		room -= grid_put(&grids[i], out, MIN(own, room));
	}
}

/* Erasing comes before a line's text, since after a full line it would take the last character. */
static void paint(struct buffer *out, const struct buffer *text, size_t lines)
{
	size_t at = 0;

	put(out, CURSOR_HOME);
	for (size_t line = 0; line < lines; line++, at++) {
		put(out, line ? "\n" ERASE_LINE : ERASE_LINE);
		for (; at < text->length && text->bytes[at] != '\n'; at++)
			put_char(out, text->bytes[at]);
	}
	out->failed |= text->failed;
}

void write_top(struct buffer *out, const struct page *given)
{
	struct page page = *given;
	struct grid grids[SECTION_COUNT] = { 0 };
	struct buffer text = { 0 }, foot = { 0 };
	size_t lines = page.screen.lines;

	page.is_top = true;
	table_put_heading(&text, &page, table_fill(grids, &page));
	if (page.config->judges_health)
		put_verdict(&text, &page);
	table_put_uncounted(&foot, &page);
	if (*last_complaint())
		put_line(&foot, &page.screen, SEVERITY_OKAY,
			 formatted("rdmastat: %s", last_complaint()));

	size_t room = lines - keep_lines(&text, 0, lines);

	room -= keep_lines(&foot, 0, room);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		grid_sort(&grids[i]);
	put_sections(&text, grids, room);
	if (foot.length)
		put_bytes(&text, foot.bytes, foot.length);
	text.failed |= foot.failed;
	paint(out, &text, lines);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		arena_free(&grids[i].arena);
	buffer_free(&text);
	buffer_free(&foot);
}
