#include "view/job_report.h"

#include "view/remarks.h"

/* An idle port still carries ARP and management packets. */
#define IDLE_BYTES_A_SECOND 1000
/* A host with InfiniBand and RoCE needs more than PAGE_COLUMNS for its signs of congestion. */
#define REPORT_COLUMNS 120
#define MOST_HEALTHY_ROWS 8 /* more ports are added up, so that a report fits a dozen lines */

/* Each sign of congestion that has risen on some port gets a column. */
static void add_sign(struct grid *grid, const struct reading *reading)
{
	if (!(reading->rise || reading->is_saturated) ||
	    (reading->metric->flags & (CONGESTION | LEAN)) != (CONGESTION | LEAN))
		return;
	for (size_t i = 0; i < grid->count; i++)
		if (grid->columns[i].metric == reading->metric)
			return;
	grid_add_column(
		grid, (struct column){ .title = reading->metric->name, .metric = reading->metric });
}

static void cell_rise(struct grid *grid, const struct entity *entity, const struct metric *metric)
{
	const struct reading *counter = NULL;

	vec_each(reading, &entity->readings)
		counter = reading->metric == metric ? reading : counter;
	if (counter && counter->is_saturated)
		grid_text(grid, "at ceiling");
	else
		grid_short(grid, counter && reading_has_rise(counter) ? (double)counter->rise : NAN,
			   1000);
}

static void add_row(struct grid *grid, struct unplaced *findings, const struct entity *entity)
{
	grid_row(grid);
	grid_text(grid, entity->keys[0] ? entity_name(&grid->arena, entity) : "host");
	place_findings(grid, findings, entity);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		cell_rise(grid, entity, &metrics[way->bytes]);
		grid_fixed(grid, entity_value(entity, way->bytes) * 8 / 1e9, 2);
	}
	for (size_t i = 0; i < grid->count; i++)
		if (grid->columns[i].metric)
			cell_rise(grid, entity, grid->columns[i].metric);
	remark_on_counters(grid, entity, CONGESTION);
}

const char *job_report_fill(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "PORT", LEFT, 8, 18, .presence = ALWAYS }, { .title = "TX BYTES" },
		{ .title = "TX Gb/s", .drop_turn = 1 },	     { .title = "RX BYTES" },
		{ .title = "RX Gb/s", .drop_turn = 1 },
	};
	const struct snapshot *snapshot = page->snapshot;
	struct unplaced findings = unplaced_findings(&grid->arena, page);
	struct entity all = { .keys = { "all ports" }, .arena = &grid->arena };
	double busiest = 0;
	size_t used = 0, ports = 0;

	grid->screen.columns = page->screen.columns ? page->screen.columns : REPORT_COLUMNS;
	grid_begin(grid, "ports", columns, LENGTH(columns));
	each_port_or_device(entity, snapshot) {
		busiest = MAX(sum_of(*entity, TX_BYTES, RX_BYTES), busiest);
		vec_each(reading, &(*entity)->readings)
			add_sign(grid, reading);
	}
	each_port_or_device(entity, snapshot) {
		double bytes = sum_of(*entity, TX_BYTES, RX_BYTES);
		/* Some drivers count only packets. */
		bool is_used = (bytes >= IDLE_BYTES_A_SECOND && !traffic_is_idle(bytes, busiest)) ||
			       (isnan(bytes) && sum_of(*entity, TX_PKTS, RX_PKTS) > 0);

		used += is_used;
		ports += (*entity)->kind == ENTITY_PORT;
		if (is_used || has_findings(&findings, *entity) ||
		    has_remarks_on_counters(*entity, CONGESTION))
			add_row(grid, &findings, *entity);
	}
	while (findings.list.count)
		add_row(grid, &findings,
			&(struct entity){ ENTITY_DEVICE, .keys = { findings.list.at->device } });
	if (used > MOST_HEALTHY_ROWS && !snapshot->findings.count && !snapshot->blame.evidence) {
		grid->rows.count = 0;
		add_row(grid, &findings, snapshot_sum_ports(snapshot, &all));
	}

	size_t seconds = (size_t)(snapshot->period_ns / SECOND_NS);

	return arena_printf(&grid->arena, "  %zu of %zu ports used in the last %zu:%02zu:%02zu",
			    MIN(used, ports), ports, seconds / 3600, seconds / 60 % 60,
			    seconds % 60);
}

void job_report_put_blame(struct buffer *out, const struct page *page)
{
	static const char *const openings[] = {
		[BLAME_NEITHER] = "This node saw no fault of its own, and was no victim",
		[BLAME_VICTIM] = "This node was a victim: ",
		[BLAME_OWN_FAULT] = "This node saw a fault of its own: ",
		[BLAME_UNKNOWN] = "This node cannot tell: ",
	};
	const struct blame *blame = &page->snapshot->blame;

	put_sentence(out, &page->screen,
		     page->snapshot->since_ns
			     ? formatted("%s%s.", openings[blame->verdict],
					 blame->evidence ? blame->evidence : "")
			     : "The record starts now, so there are no rates or totals yet.");
}
