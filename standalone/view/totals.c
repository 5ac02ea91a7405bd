/* The table's part for --since: what each port has moved. The table's rates are then its means. */
#include <stdio.h>

#include "format.h"
#include "view/grid.h"

static void cell_rise(struct grid *grid, const struct entity *entity, enum metric_id id)
{
	const struct reading *counter = entity_reading(entity, id);
	char text[NUMBER_SIZE];

	if (counter)
		text_put_u64(text, counter->rise);
	grid_text(grid, counter && reading_has_rise(counter) ? text : NULL);
}

static void put_period(struct buffer *out, const struct page *page)
{
	char when[LOCAL_TIME_SIZE], text[MESSAGE_SIZE];

	snprintf(text, sizeof(text),
		 "Rates are means, and these are totals, of the %.1f s since %s.",
		 ns_to_seconds(page->snapshot->period_ns),
		 local_time(when, page->snapshot->since_ns));
	put_sentence(out, &page->screen, text);
}

void put_totals(struct buffer *out, const struct page *page)
{
	static const struct column columns[] = {
		{ "PORT", LEFT, 8, 18, ALWAYS, 0 },
		{ .title = "TX BYTES" },
		{ .title = "TX PKTS" },
		{ .title = "RX BYTES" },
		{ .title = "RX PKTS" },
	};
	struct grid grid = { .screen = page->screen };

	if (!page->config->remembers)
		return;
	if (!page->snapshot->since_ns) {
		put_sentence(out, &page->screen,
			     "The record starts now, so there are no rates or totals yet.");
		return;
	}
	put_period(out, page);
	grid_begin(&grid, "ports", columns, LENGTH(columns));
	vec_each(each, &page->snapshot->entities) {
		const struct entity *entity = *each;

		if (entity->kind != ENTITY_PORT &&
		    (entity->kind != ENTITY_DEVICE || !entity_reading(entity, TX_PKTS)))
			continue;
		grid_row(&grid);
		grid_text(&grid, entity_name(&grid.arena, entity));
		for (const struct direction *way = directions; way < directions + DIRECTIONS;
		     way++) {
			cell_rise(&grid, entity, way->bytes);
			cell_rise(&grid, entity, way->pkts);
		}
	}
	grid_put(&grid, out, SIZE_MAX);
	grid_free(&grid);
}
