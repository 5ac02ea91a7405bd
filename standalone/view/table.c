/* The table for people. In a log it is plain lines, whose columns do not depend on a terminal. */
#include "view/table.h"

#include <ctype.h>
#include <inttypes.h>

#include "formats/tags.h"
#include "view/job_report.h"
#include "view/name_list.h"
#include "view/remarks.h"

#define each_entity(entity, page, wanted)                                                          \
	vec_each(entity, &(page)->snapshot->entities)                                              \
		if ((*(entity))->kind == (wanted) && !(*(entity))->departed)

static const char *label_text(struct grid *grid, const struct label *label)
{
	if (!label || label->type == LABEL_TEXT)
		return label ? label->text : NULL;
	if (label->hex_bits)
		return arena_printf(&grid->arena, "0x%" PRIx64,
				    label->number & (UINT64_MAX >> (64 - label->hex_bits)));
	return arena_printf(&grid->arena, label->type == LABEL_SIGNED ? "%" PRId64 : "%" PRIu64,
			    label->number);
}

static void cell_label(struct grid *grid, const struct entity *entity, const char *name)
{
	grid_text(grid, label_text(grid, entity_label(entity, name)));
}

/* Adds the cells of the columns that name a label or a gauge. */
static void cells_of(struct grid *grid, const struct entity *entity)
{
	for (const struct column *column = grid->columns; column < grid->columns + grid->count;
	     column++) {
		if (column->label)
			cell_label(grid, entity, column->label);
		else if (column->metric && strcmp(column->metric->unit, "bytes") == 0)
			grid_short(grid, entity_value(entity, column->metric->id), 1024);
		else if (column->metric)
			grid_fixed(grid, entity_value(entity, column->metric->id), 0);
	}
}

/*
 * Starts a row with the entity's keys, such as "mlx5_0:1". A key too long for a line loses its
 * start, since the paths of cgroups differ at their ends.
 */
static void row_of(struct grid *grid, const char *prefix, const struct entity *entity)
{
	const char *key = entity->keys[0] ? entity->keys[0] : "", *mark = "";
	const char *colon = entity->keys[1] ? ":" : "", *second = *colon ? entity->keys[1] : "";
	size_t rest = strlen(prefix) + strlen(colon) + strlen(second);
	size_t columns = page_columns(&grid->screen);

	if (rest < columns && rest + strlen(key) > columns) {
		mark = "+";
		key += strlen(key) - (columns - rest - strlen(mark));
		while ((*key & 0xc0) == 0x80) /* inside a UTF-8 character */
			key++;
	}
	grid_row(grid);
	grid_text(grid, formatted("%s%s%s%s%s", prefix, mark, key, colon, second));
}

static enum trouble trouble_of(const struct entity *entity)
{
	if (entity_value(entity, RETRIES_EXCEEDED) > 0)
		return GAVE_UP;
	return has_remarks_on_counters(entity, CONGESTION) ? COUNTED_ERRORS : NO_TROUBLE;
}

static void add_port(struct grid *grid, struct unplaced *findings, const struct entity *port)
{
	double bytes = sum_of(port, TX_BYTES, RX_BYTES);

	row_of(grid, port->keys[0] ? "" : "host", port);
	place_findings(grid, findings, port);
	grid_weigh(grid, trouble_of(port), isnan(bytes) ? sum_of(port, TX_PKTS, RX_PKTS) : bytes);
	cell_label(grid, port, "state");
	grid_short(grid, entity_value(port, PORT_LINK_SPEED_BPS), 1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		grid_fixed(grid, entity_value(port, way->bytes) * 8 / 1e9, 2);
		grid_short(grid, entity_value(port, way->pkts), 1000);
		grid_fixed(grid, entity_value(port, way->percent), 1);
	}
	grid_short(grid, sum_of(port, TX_DROPS, RX_DROPS), 1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++)
		if (entity_reading(port, way->peak_bps))
			grid_remark(grid, "%s peak %.2f Gb/s", way->name,
				    entity_value(port, way->peak_bps) / 1e9);
	remark_on_counters(grid, port, 0);
}

/* A device has a row only for what its ports do not say, or for traffic that it counts itself. */
static void add_device(struct grid *grid, struct unplaced *findings, const struct entity *device)
{
	bool is_silent = entity_value(device, DEVICE_RESPONDING) == 0;
	bool is_sick = has_findings(findings, device);

	if (is_silent || is_sick || entity_reading(device, TX_PKTS) ||
	    has_remarks_on_counters(device, 0))
		add_port(grid, findings, device);
	if (is_silent && !is_sick)
		grid_remark(grid, "not responding");
}

static void fill_ports(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "PORT", LEFT, 8, 18, .presence = ALWAYS },
		{ "STATE", LEFT, 6, 12, .presence = ALWAYS },
		{ .title = "SPEED" },
		{ .title = "TX Gb/s" },
		{ .title = "TX pkt/s", .drop_turn = 2 },
		{ .title = "TX%", .least = 5, .drop_turn = 1 },
		{ .title = "RX Gb/s" },
		{ .title = "RX pkt/s", .drop_turn = 2 },
		{ .title = "RX%", .least = 5, .drop_turn = 1 },
		{ .title = "DROPS/s" },
	};
	struct unplaced findings = unplaced_findings(&grid->arena, page);

	grid_begin(grid, "ports", columns, LENGTH(columns));
	grid->prefers_rows = true;
	each_entity(port, page, ENTITY_PORT)
		add_port(grid, &findings, *port);
	each_entity(device, page, ENTITY_DEVICE)
		add_device(grid, &findings, *device);
	/* What is left is about adapters that are missing, or about the host. */
	while (findings.list.count)
		add_port(grid, &findings,
			 &(struct entity){ ENTITY_DEVICE, .keys = { findings.list.at->device } });
}

/* The devices of the group at @position in the report. In short, eight are "mlx5_0+7". */
static void cell_devices(struct grid *grid, const struct snapshot *snapshot,
			 struct entity *const *position)
{
	struct entity *const *end = snapshot->entities.at + snapshot->entities.count;
	VEC(const char *) names = { 0 };
	struct buffer list = { 0 };

	while (++position < end && (*position)->kind == ENTITY_GROUP_DEVICE)
		if (!(*position)->departed)
			arena_add(&grid->arena, &names, (*position)->keys[1]);
	put_name_list(&list, names.at, names.count);
	put_char(&list, '\0');
	grid->arena.failed |= list.failed;
	if (names.count && !list.failed)
		grid_list(grid,
			  names.count > 1 ? formatted("%.10s+%zu", names.at[0], names.count - 1)
					  : names.at[0],
			  list.bytes);
	else
		grid_text(grid, NULL);
	buffer_free(&list);
}

/*
 * --top has no lines to spare, so it gives an owner's traffic in columns, not in a remark. On a
 * shared adapter that is an upper bound.
 */
static void cells_traffic(struct grid *grid, const struct page *page, const struct entity *group)
{
	double total = 0;

	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		double bytes = sum_of(group, way->exclusive_bytes, way->shared_bytes);
		const char *mark = entity_value(group, way->shared_bytes) > 0 ? "<" : "";

		grid_text(grid, page->is_top && !isnan(bytes)
					? formatted("%s%.2f", mark, bytes * 8 / 1e9)
					: NULL);
		total += bytes > 0 ? bytes : 0;
	}
	grid_weigh(grid, trouble_of(group), total);
}

static void fill_processes(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "PID", .label = "pid" },
		{ "NAME", LEFT, 0, 15, .label = "name" },
		{ "USER", LEFT, 0, 10, .label = "user" },
		{ "JOB", LEFT, 0, 14, OPTIONAL, .label = "job" },
		{ "S", LEFT, 0, 1, ALWAYS, 3, .label = "state" },
		{ .title = "NI", .drop_turn = 1, .label = "nice" },
		{ .title = "THR", .drop_turn = 2, .metric = &metrics[GROUP_THREADS] },
		{ .title = "QP", .metric = &metrics[GROUP_QP] },
		{ .title = "PINNED", .drop_turn = 6, .metric = &metrics[GROUP_PINNED_BYTES] },
		{ .title = "RES", .drop_turn = 4, .metric = &metrics[GROUP_RESIDENT_BYTES] },
		{ .title = "GPU%", .presence = OPTIONAL, .metric = &metrics[GROUP_GPU_PERCENT] },
		{ .title = "TX Gb/s", .presence = OPTIONAL },
		{ .title = "RX Gb/s", .presence = OPTIONAL },
		{ "DEVICE", LEFT, 0, 14, .presence = OPTIONAL },
		{ "COMMAND", LEFT, 20, PAGE_COLUMNS, .drop_turn = 5 },
	};

	grid_begin(grid, "processes", columns, LENGTH(columns));
	each_entity(position, page, ENTITY_GROUP) {
		const struct entity *process = *position;

		if (process->grouping != BY_PID)
			continue;
		grid_row(grid);
		cells_of(grid, process);
		cells_traffic(grid, page, process);
		cell_devices(grid, page->snapshot, position);
		cell_label(grid, process, "cmdline");
		remark_on_group(grid, process, !page->is_top);
	}
}

static void fill_groups(struct grid *grid, const struct page *page, enum grouping grouping)
{
	char *title = arena_copy(&grid->arena, grouping_names[grouping],
				 strlen(grouping_names[grouping]) + 1);
	const struct column columns[] = {
		{ title, LEFT, 0, 36, .presence = ALWAYS },
		{ "USER", LEFT, 0, 10, OPTIONAL, .label = "user" },
		{ .title = "PROCS", .metric = &metrics[GROUP_PROCESSES] },
		{ .title = "QP", .metric = &metrics[GROUP_QP] },
		{ .title = "CQ", .drop_turn = 1, .metric = &metrics[GROUP_CQ] },
		{ .title = "MR", .drop_turn = 2, .metric = &metrics[GROUP_MR] },
		{ .title = "REGISTERED", .drop_turn = 3, .metric = &metrics[GROUP_MR_BYTES] },
		{ .title = "PINNED", .metric = &metrics[GROUP_PINNED_BYTES] },
		{ .title = "RES", .drop_turn = 4, .metric = &metrics[GROUP_RESIDENT_BYTES] },
		{ .title = "GPU%", .presence = OPTIONAL, .metric = &metrics[GROUP_GPU_PERCENT] },
		{ .title = "TX Gb/s", .presence = OPTIONAL },
		{ .title = "RX Gb/s", .presence = OPTIONAL },
		{ "DEVICE", LEFT, page->screen.columns ? 12 : 6, 14, .presence = OPTIONAL },
	};

	for (char *letter = title; letter && *letter; letter++)
		*letter = (char)toupper(*letter);
	grid_begin(grid, "groups", columns, LENGTH(columns));
	each_entity(position, page, ENTITY_GROUP) {
		const struct entity *group = *position;

		if (group->grouping != grouping)
			continue;
		if (entity_label(group, "pod_name"))
			row_of(grid, formatted("%s/", entity_text(group, "namespace")),
			       &(struct entity){ .keys = { entity_text(group, "pod_name") } });
		else
			row_of(grid, "", group);
		cells_of(grid, group);
		cells_traffic(grid, page, group);
		cell_devices(grid, page->snapshot, position);
		remark_on_group(grid, group, !page->is_top);
	}
}

/* Without this line, a node whose first dump is slow would look idle. */
void table_put_uncounted(struct buffer *out, const struct page *page)
{
	const char *first = NULL;
	size_t count = 0;

	each_entity(device, page, ENTITY_DEVICE)
		if ((*device)->is_counting && !count++)
			first = (*device)->keys[0];
	if (!first)
		return;
	put_char(out, '\n');
	put_line(out, &page->screen, SEVERITY_OKAY,
		 formatted("Queue pairs and memory regions are still being counted on %s%s.", first,
			   count > 1 ? formatted(" and %zu more", count - 1) : ""));
}

static void fill_qps(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "DEVICE", LEFT, 0, 12, .label = "device" },
		{ .title = "PORT", .label = "port" },
		{ .title = "LQPN", .label = "lqpn" },
		{ .title = "RQPN", .label = "rqpn" },
		{ "TYPE", LEFT, 0, 13, .label = "type" },
		{ "STATE", LEFT, 0, 7, .label = "state" },
		{ .title = "RQ-PSN", .drop_turn = 3, .label = "rq_psn" },
		{ .title = "SQ-PSN", .drop_turn = 3, .label = "sq_psn" },
		{ "PATH-MIG", LEFT, 0, 8, ALWAYS, 1, .label = "path_mig_state" },
		{ .title = "PDN", .drop_turn = 2, .label = "pdn" },
		{ .title = "PID", .label = "pid" },
		{ "NAME", LEFT, 15, 32, .label = "name" },
	};

	grid_begin(grid, "QPs", columns, LENGTH(columns));
	each_entity(qp, page, ENTITY_QP) {
		const struct label *peer_port = entity_label(*qp, "peer_port");

		grid_row(grid);
		cells_of(grid, *qp);
		if (peer_port)
			grid_remark(grid, "peer %s port %" PRIu64, entity_text(*qp, "peer_addr"),
				    peer_port->number);
		vec_each(label, &(*qp)->labels)
			if (label->from_driver || strcmp(label->name, "subtype") == 0)
				grid_remark(grid, "%s %s", label->name, label_text(grid, label));
	}
}

static void fill_gpus(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "GPU" },
		{ "BUS", LEFT, 0, 16, .label = "bus_id" },
		{ .title = "BUSY%", .metric = &metrics[GPU_BUSY_PERCENT] },
		{ .title = "MEM BUSY%", .metric = &metrics[GPU_MEMORY_BUSY_PERCENT] },
		{ .title = "USED", .metric = &metrics[GPU_MEMORY_USED_BYTES] },
		{ .title = "TOTAL", .metric = &metrics[GPU_MEMORY_TOTAL_BYTES] },
		{ "NAME", LEFT, 20, 48, .label = "name" },
	};

	grid_begin(grid, "GPUs", columns, LENGTH(columns));
	each_entity(gpu, page, ENTITY_GPU) {
		double tx = entity_value(*gpu, GPU_NVLINK_TX_BYTES),
		       rx = entity_value(*gpu, GPU_NVLINK_RX_BYTES);

		row_of(grid, "", *gpu);
		cells_of(grid, *gpu);
		if (tx + rx > 0)
			grid_remark(grid, "NVLink: TX %.2f Gb/s, RX %.2f Gb/s", tx * 8 / 1e9,
				    rx * 8 / 1e9);
	}
}

static void add_selected(struct grid *grid, const struct entity *entity,
			 const struct reading *reading)
{
	const char *kind = entity->kind == ENTITY_HUGEPAGES ? "hugepages" : series_tag(entity, 0);
	bool is_counter = reading->metric->kind == METRIC_COUNTER;
	bool is_adapter = entity->kind == ENTITY_PORT || entity->kind == ENTITY_DEVICE;
	char value[NUMBER_SIZE];

	if (is_counter)
		text_put_u64(value, reading->total);
	else
		text_put_real(value, reading->value);
	row_of(grid, is_adapter ? "" : kind ? formatted("%s ", kind) : "host", entity);
	cell_label(grid, entity, "name");
	grid_text(grid, reading->metric->name);
	grid_text(grid, value);
	grid_fixed(grid, is_counter && !reading->is_saturated ? reading->value : NAN, 1);
	if (reading->is_saturated)
		grid_remark(grid, "at ceiling");
}

/* With --metric: a row for each reading. */
static void fill_selected(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "OF", LEFT, 8, 18, .presence = ALWAYS },
		{ "NAME", LEFT, 0, 15, OPTIONAL, .drop_turn = 1 },
		{ "METRIC", LEFT, 0, 0, .presence = YIELDING },
		{ .title = "VALUE" },
		{ .title = "PER SECOND", .presence = OPTIONAL },
	};

	grid_begin(grid, "readings", columns, LENGTH(columns));
	vec_each(entity, &page->snapshot->entities)
		for (size_t i = 0; !(*entity)->departed && i < (*entity)->readings.count; i++) {
			const struct reading *reading = &(*entity)->readings.at[i];

			add_selected(grid, *entity, reading);
			if (page->snapshot->since_ns && reading->rise && !reading->is_saturated)
				grid_remark(grid, "+%" PRIu64, reading->rise);
		}
}

const char *table_fill(struct grid grids[SECTION_COUNT], const struct page *page)
{
	const char *period = "";

	for (size_t i = 0; i < SECTION_COUNT; i++)
		grids[i].screen = page->screen;
	fill_qps(&grids[SECTION_QPS], page);
	if (page->lists_readings) {
		fill_selected(&grids[SECTION_PORTS], page);
		return period;
	}
	if (page->snapshot->since_ns)
		period = job_report_fill(&grids[SECTION_PORTS], page);
	else
		fill_ports(&grids[SECTION_PORTS], page);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		if (grouping == BY_PID)
			fill_processes(&grids[SECTION_OWNERS + grouping], page);
		else
			fill_groups(&grids[SECTION_OWNERS + grouping], page, grouping);
	}
	fill_gpus(&grids[SECTION_GPUS], page);
	return period;
}

void table_put_heading(struct buffer *out, const struct page *page, const char *period)
{
	char when[LOCAL_TIME_SIZE];

	put_line(out, &page->screen, SEVERITY_OKAY,
		 formatted("%s  %s%s", local_time(when, page->snapshot->time_ns), page->host,
			   period));
}

void write_table(struct buffer *out, const struct page *page)
{
	struct grid grids[SECTION_COUNT] = { 0 };

	if (!page->snapshot->device_count && !page->snapshot->since_ns)
		return;
	table_put_heading(out, page, table_fill(grids, page));
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (i == SECTION_GPUS && !page->lists_readings)
			table_put_uncounted(out, page);
		grid_put(&grids[i], out, SIZE_MAX);
		arena_free(&grids[i].arena);
	}
	if (page->config->remembers)
		job_report_put_blame(out, page);
	put_char(out, '\n');
}
