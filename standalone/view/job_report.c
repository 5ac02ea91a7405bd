/* The table's part for --since that makes it a job's report: what went wrong, and whose fault. */
#include <stdio.h>

#include "format.h"
#include "view/grid.h"

#define MOST_COUNTERS 7

struct rise_column {
	const char *title, *counter;
};

static const struct rise_column errors[MOST_COUNTERS] = {
	{ "FLAPS", "link_downs" },	   { "DAMAGED", "rx_errors" }, { "RX DROP", "rx_drops" },
	{ "TX DROP", "tx_drops" },	   { "TIMEOUTS", "timeouts" }, { "RESENT", "retransmits" },
	{ "GAVE UP", "retries_exceeded" },
};

static const struct rise_column congestion[MOST_COUNTERS] = {
	{ "XMIT WAIT", "port_xmit_wait" }, { "TX PAUSE", "tx_pause" },
	{ "RX PAUSE", "rx_pause" },	   { "ECN MARKED", "ecn_marked" },
	{ "CNP SENT", "cnp_sent" },	   { "CNP HANDLED", "cnp_handled" },
};

static const struct reading *find_rise(const struct entity *entity, const char *counter)
{
	vec_each(reading, &entity->readings)
		if (counter && strcmp(reading->metric->name, counter) == 0 &&
		    reading_has_rise(reading))
			return reading;
	return NULL;
}

static void add_row(struct grid *grid, const struct entity *entity,
		    const struct rise_column shown[MOST_COUNTERS])
{
	const struct reading *rises[MOST_COUNTERS];
	bool has_any = false;

	for (size_t i = 0; i < MOST_COUNTERS; i++) {
		rises[i] = find_rise(entity, shown[i].counter);
		has_any |= rises[i] != NULL;
	}
	if (!has_any)
		return;
	grid_row(grid);
	grid_text(grid, entity_name(&grid->arena, entity));
	for (size_t i = 0; i + 1 < grid->count; i++) {
		char text[NUMBER_SIZE];

		text_put_u64(text, rises[i] ? rises[i]->rise : 0);
		grid_text(grid, rises[i] ? text : NULL);
	}
}

static void put_rises(struct buffer *out, const struct page *page,
		      const struct rise_column shown[MOST_COUNTERS])
{
	struct column columns[1 + MOST_COUNTERS] = { { "PORT", LEFT, 8, 18, ALWAYS, 0 } };
	struct grid grid = { .screen = page->screen };
	size_t count = 1;

	for (size_t i = 0; i < MOST_COUNTERS && shown[i].title; i++)
		columns[count++] = (struct column){ .title = shown[i].title, .presence = OPTIONAL };
	grid_begin(&grid, "ports", columns, count);
	vec_each(entity, &page->snapshot->entities)
		if ((*entity)->kind == ENTITY_PORT || (*entity)->kind == ENTITY_DEVICE)
			add_row(&grid, *entity, shown);
	grid_put(&grid, out, SIZE_MAX);
	grid_free(&grid);
}

void put_errors_and_congestion(struct buffer *out, const struct page *page)
{
	if (!page->snapshot->since_ns)
		return;
	put_rises(out, page, errors);
	put_rises(out, page, congestion);
}

void put_blame(struct buffer *out, const struct page *page)
{
	static const char *const openings[] = {
		[BLAME_NEITHER] = "This node saw no fault of its own, and was no victim",
		[BLAME_VICTIM] = "This node was a victim: ",
		[BLAME_OWN_FAULT] = "This node saw a fault of its own: ",
		[BLAME_UNKNOWN] = "This node cannot tell: ",
	};
	const struct blame *blame = &page->snapshot->blame;
	char text[MESSAGE_SIZE];

	if (!page->snapshot->since_ns)
		return;
	snprintf(text, sizeof(text), "%s%s.", openings[blame->verdict],
		 blame->evidence ? blame->evidence : "");
	put_sentence(out, &page->screen, text);
}
