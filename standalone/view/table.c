/* The table for people. In a log it is plain lines, whose columns do not depend on a terminal. */
#include "view/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "escape.h"
#include "view/group_remarks.h"
#include "view/name_list.h"
#include "view/remarks.h"

#define each_entity(entity, page, wanted)                                                          \
	vec_each(entity, &(page)->snapshot->entities)                                              \
		if ((*(entity))->kind == (wanted) && !(*(entity))->departed)

static void cell_fixed(struct grid *grid, double value, int decimals)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "%.*f", decimals, value);
	grid_text(grid, isnan(value) ? NULL : text);
}

/* Three digits and a unit: 12.3k for a @base of 1000, 12.3K for 1024. */
static const char *shorten(char text[NUMBER_SIZE], double value, double base)
{
	const char *unit = base == 1000 ? " kMGTPE" : " KMGTPE";

	for (; value >= 999.5 && unit[1]; unit++)
		value /= base;

	int decimals = value < 99.95 && value != (double)(int)value;

	snprintf(text, NUMBER_SIZE, "%.*f%.*s", decimals, value, *unit != ' ', unit);
	return text;
}

static void cell_short(struct grid *grid, double value, double base)
{
	char text[NUMBER_SIZE];

	grid_text(grid, isnan(value) ? NULL : shorten(text, value, base));
}

static const char *label_text(char text[NUMBER_SIZE], const struct label *label)
{
	if (!label || label->type == LABEL_TEXT)
		return label ? label->text : NULL;
	if (label->hex_bits)
		snprintf(text, NUMBER_SIZE, "0x%" PRIx64,
			 label->number & (UINT64_MAX >> (64 - label->hex_bits)));
	else if (label->type == LABEL_SIGNED)
		snprintf(text, NUMBER_SIZE, "%" PRId64, (int64_t)label->number);
	else
		text_put_u64(text, label->number);
	return text;
}

static void cell_label(struct grid *grid, const struct entity *entity, const char *name)
{
	char text[NUMBER_SIZE];

	grid_text(grid, label_text(text, entity_label(entity, name)));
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
	char name[MESSAGE_SIZE];

	if (rest < columns && rest + strlen(key) > columns) {
		mark = "+";
		key += strlen(key) - (columns - rest - strlen(mark));
		while ((*key & 0xc0) == 0x80) /* inside a UTF-8 character */
			key++;
	}
	snprintf(name, sizeof(name), "%s%s%s%s%s", prefix, mark, key, colon, second);
	grid_row(grid);
	grid_text(grid, name);
}

/* NAN only if both are unknown. */
static double sum_of(const struct entity *entity, enum metric_id first, enum metric_id second)
{
	double a = entity_value(entity, first), b = entity_value(entity, second);

	return isnan(a) ? b : isnan(b) ? a : a + b;
}

static void add_port(struct grid *grid, struct unplaced *findings, const struct entity *port)
{
	double bytes = sum_of(port, TX_BYTES, RX_BYTES);

	row_of(grid, port->keys[0] ? "" : "host", port);
	place_findings(grid, findings, port);
	grid_weigh(grid, isnan(bytes) ? sum_of(port, TX_PKTS, RX_PKTS) : bytes);
	cell_label(grid, port, "state");
	cell_short(grid, entity_value(port, PORT_LINK_SPEED_BPS), 1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		cell_fixed(grid, entity_value(port, way->bytes) * 8 / 1e9, 2);
		cell_short(grid, entity_value(port, way->pkts), 1000);
		cell_fixed(grid, entity_value(port, way->percent), 1);
	}
	cell_short(grid, sum_of(port, TX_DROPS, RX_DROPS), 1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++)
		if (entity_reading(port, way->peak_bps))
			grid_remark(grid, "%s peak %.2f Gb/s", way->name,
				    entity_value(port, way->peak_bps) / 1e9);
	remark_on_counters(grid, port);
}

/* A device has a row only for what none of its ports says, or if it counts its traffic as a whole.
 */
static void add_device(struct grid *grid, struct unplaced *findings, const struct entity *device)
{
	bool is_silent = entity_value(device, DEVICE_RESPONDING) == 0;
	bool is_sick = has_findings(findings, device);

	if (is_silent || is_sick || entity_reading(device, TX_PKTS) ||
	    has_remarks_on_counters(device))
		add_port(grid, findings, device);
	if (is_silent && !is_sick)
		grid_remark(grid, "not responding");
}

static void fill_ports(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "PORT", LEFT, 8, 18, ALWAYS, 0 },
		{ "STATE", LEFT, 6, 12, ALWAYS, 0 },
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
	char summary[DEVICE_NAME_SIZE + NUMBER_SIZE];

	while (++position < end && (*position)->kind == ENTITY_GROUP_DEVICE)
		if (!(*position)->departed)
			arena_add(&grid->arena, &names, (*position)->keys[1]);
	put_name_list(&list, names.at, names.count);
	put_char(&list, '\0');
	grid->arena.failed |= list.failed;
	if (names.count > 1)
		snprintf(summary, sizeof(summary), "%.10s+%zu", names.at[0], names.count - 1);
	if (names.count && !list.failed)
		grid_list(grid, names.count > 1 ? summary : names.at[0], list.bytes);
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
		char text[NUMBER_SIZE];

		snprintf(text, sizeof(text), "%s%.2f",
			 entity_value(group, way->shared_bytes) > 0 ? "<" : "", bytes * 8 / 1e9);
		grid_text(grid, page->is_live && !isnan(bytes) ? text : NULL);
		total += bytes > 0 ? bytes : 0;
	}
	grid_weigh(grid, total);
}

static void remark_on_group(struct grid *grid, const struct page *page, const struct entity *group)
{
	if (!page->is_live)
		remark_on_traffic(grid, group);
	remark_on_activity(grid, group);
	if (entity_value(group, GROUP_QP_ERROR) > 0)
		grid_remark(grid, "%.0f QPs in error", entity_value(group, GROUP_QP_ERROR));
	if (entity_value(group, GROUP_MEMLOCK_PERCENT) >= 80)
		grid_remark(grid, "memlock at %.0f%%", entity_value(group, GROUP_MEMLOCK_PERCENT));
	remark_on_memlock_limit(grid, group);
	remark_on_counters(grid, group);
}

static void fill_processes(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "PID" },
		{ "NAME", LEFT, 0, 15, ALWAYS, 0 },
		{ "USER", LEFT, 0, 10, ALWAYS, 0 },
		{ "JOB", LEFT, 0, 14, OPTIONAL, 0 },
		{ "S", LEFT, 0, 1, ALWAYS, 3 },
		{ .title = "NI", .drop_turn = 1 },
		{ .title = "THR", .drop_turn = 2 },
		{ .title = "QP" },
		{ .title = "PINNED", .drop_turn = 6 },
		{ .title = "RES", .drop_turn = 4 },
		{ .title = "GPU%", .presence = OPTIONAL },
		{ .title = "TX Gb/s", .presence = OPTIONAL },
		{ .title = "RX Gb/s", .presence = OPTIONAL },
		{ "DEVICE", LEFT, 0, 14, OPTIONAL, 0 },
		{ "COMMAND", LEFT, 20, PAGE_COLUMNS, ALWAYS, 5 },
	};

	grid_begin(grid, "processes", columns, LENGTH(columns));
	each_entity(position, page, ENTITY_GROUP) {
		static const char *const labels[] = {
			"pid", "name", "user", "job", "state", "nice"
		};
		const struct entity *process = *position;

		if (process->grouping != BY_PID)
			continue;
		grid_row(grid);
		for (size_t i = 0; i < LENGTH(labels); i++)
			cell_label(grid, process, labels[i]);
		cell_fixed(grid, entity_value(process, GROUP_THREADS), 0);
		cell_fixed(grid, entity_value(process, GROUP_QP), 0);
		cell_short(grid, entity_value(process, GROUP_PINNED_BYTES), 1024);
		cell_short(grid, entity_value(process, GROUP_RESIDENT_BYTES), 1024);
		cell_fixed(grid, entity_value(process, GROUP_GPU_PERCENT), 0);
		cells_traffic(grid, page, *position);
		cell_devices(grid, page->snapshot, position);
		cell_label(grid, process, "cmdline");
		remark_on_group(grid, page, process);
	}
}

static void fill_groups(struct grid *grid, const struct page *page, enum grouping grouping)
{
	static const char *const titles[] = { [BY_NAME] = "NAME",
					      [BY_USER] = "USER",
					      [BY_JOB] = "JOB",
					      [BY_POD] = "POD",
					      [BY_CGROUP] = "CGROUP" };
	const struct column columns[] = {
		{ titles[grouping], LEFT, 0, 36, ALWAYS, 0 },
		{ .title = "PROCS" },
		{ .title = "QP" },
		{ .title = "CQ", .drop_turn = 1 },
		{ .title = "MR", .drop_turn = 2 },
		{ .title = "REGISTERED", .drop_turn = 3 },
		{ .title = "PINNED" },
		{ .title = "RES", .drop_turn = 4 },
		{ .title = "GPU%", .presence = OPTIONAL },
		{ .title = "TX Gb/s", .presence = OPTIONAL },
		{ .title = "RX Gb/s", .presence = OPTIONAL },
		{ "DEVICE", LEFT, page->screen.columns ? 12 : 6, 14, OPTIONAL, 0 },
	};

	grid_begin(grid, "groups", columns, LENGTH(columns));
	each_entity(position, page, ENTITY_GROUP) {
		static const enum metric_id counts[] = { GROUP_PROCESSES, GROUP_QP, GROUP_CQ,
							 GROUP_MR };
		static const enum metric_id sizes[] = { GROUP_MR_BYTES, GROUP_PINNED_BYTES,
							GROUP_RESIDENT_BYTES };
		const struct entity *group = *position;

		if (group->grouping != grouping)
			continue;
		row_of(grid, "", group);
		for (size_t i = 0; i < LENGTH(counts); i++)
			cell_fixed(grid, entity_value(group, counts[i]), 0);
		for (size_t i = 0; i < LENGTH(sizes); i++)
			cell_short(grid, entity_value(group, sizes[i]), 1024);
		cell_fixed(grid, entity_value(group, GROUP_GPU_PERCENT), 0);
		cells_traffic(grid, page, *position);
		cell_devices(grid, page->snapshot, position);
		remark_on_group(grid, page, group);
	}
}

/* Without this line, a node whose first dump is slow would look idle. */
void table_put_uncounted(struct buffer *out, const struct page *page)
{
	const char *first = NULL;
	size_t count = 0;
	char more[2 * NUMBER_SIZE] = "", text[MESSAGE_SIZE];

	each_entity(device, page, ENTITY_DEVICE)
		if ((*device)->is_counting && !count++)
			first = (*device)->keys[0];
	if (!first)
		return;
	if (count > 1)
		snprintf(more, sizeof(more), " and %zu more", count - 1);
	snprintf(text, sizeof(text),
		 "Queue pairs and memory regions are still being counted on %s%s.", first, more);
	put_char(out, '\n');
	put_line(out, &page->screen, SEVERITY_OKAY, text);
}

static void fill_qps(struct grid *grid, const struct page *page)
{
	static const char *const labels[] = { "device",		"port",	 "lqpn",   "rqpn",
					      "type",		"state", "rq_psn", "sq_psn",
					      "path_mig_state", "pdn",	 "pid",	   "name" };
	static const struct column columns[] = {
		{ "DEVICE", LEFT, 0, 12, ALWAYS, 0 },
		{ .title = "PORT" },
		{ .title = "LQPN" },
		{ .title = "RQPN" },
		{ "TYPE", LEFT, 0, 13, ALWAYS, 0 },
		{ "STATE", LEFT, 0, 7, ALWAYS, 0 },
		{ .title = "RQ-PSN", .drop_turn = 3 },
		{ .title = "SQ-PSN", .drop_turn = 3 },
		{ "PATH-MIG", LEFT, 0, 8, ALWAYS, 1 },
		{ .title = "PDN", .drop_turn = 2 },
		{ .title = "PID" },
		{ "NAME", LEFT, 15, 32, ALWAYS, 0 },
	};

	grid_begin(grid, "QPs", columns, LENGTH(columns));
	each_entity(qp, page, ENTITY_QP) {
		char text[NUMBER_SIZE];

		grid_row(grid);
		for (size_t i = 0; i < LENGTH(labels); i++)
			cell_label(grid, *qp, labels[i]);
		remark_on_peer(grid, *qp);
		vec_each(label, &(*qp)->labels)
			if (label->from_driver || strcmp(label->name, "subtype") == 0)
				grid_remark(grid, "%s %s", label->name, label_text(text, label));
	}
}

static void fill_gpus(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "GPU" },
		{ "BUS", LEFT, 0, 16, ALWAYS, 0 },
		{ .title = "BUSY%" },
		{ .title = "MEM BUSY%" },
		{ .title = "USED" },
		{ .title = "TOTAL" },
		{ "NAME", LEFT, 20, 48, ALWAYS, 0 },
	};

	grid_begin(grid, "GPUs", columns, LENGTH(columns));
	each_entity(gpu, page, ENTITY_GPU) {
		double tx = entity_value(*gpu, GPU_NVLINK_TX_BYTES),
		       rx = entity_value(*gpu, GPU_NVLINK_RX_BYTES);

		row_of(grid, "", *gpu);
		cell_label(grid, *gpu, "bus_id");
		cell_fixed(grid, entity_value(*gpu, GPU_BUSY_PERCENT), 0);
		cell_fixed(grid, entity_value(*gpu, GPU_MEMORY_BUSY_PERCENT), 0);
		cell_short(grid, entity_value(*gpu, GPU_MEMORY_USED_BYTES), 1024);
		cell_short(grid, entity_value(*gpu, GPU_MEMORY_TOTAL_BYTES), 1024);
		cell_label(grid, *gpu, "name");
		if (tx + rx > 0)
			grid_remark(grid, "NVLink: TX %.2f Gb/s, RX %.2f Gb/s", tx * 8 / 1e9,
				    rx * 8 / 1e9);
	}
}

static void add_selected(struct grid *grid, const struct entity *entity,
			 const struct reading *reading)
{
	const char *tag = series_tag(entity, 0);
	char prefix[32] = "", value[NUMBER_SIZE];

	if (entity->kind != ENTITY_PORT && entity->kind != ENTITY_DEVICE)
		snprintf(prefix, sizeof(prefix), "%s%s",
			 entity->kind == ENTITY_HUGEPAGES ? "hugepages"
			 : tag				  ? tag
							  : "host",
			 tag ? " " : "");
	if (reading->metric->kind == METRIC_COUNTER)
		text_put_u64(value, reading->total);
	else
		text_put_real(value, reading->value);
	row_of(grid, prefix, entity);
	cell_label(grid, entity, "name");
	grid_text(grid, reading->metric->name);
	grid_text(grid, value);
	cell_fixed(grid,
		   reading->metric->kind == METRIC_COUNTER && !reading->is_saturated
			   ? reading->value
			   : NAN,
		   1);
	if (reading->is_saturated)
		grid_remark(grid, "at ceiling");
}

/* With --metric: a row for each reading. */
static void fill_selected(struct grid *grid, const struct page *page)
{
	static const struct column columns[] = {
		{ "OF", LEFT, 8, 18, ALWAYS, 0 },
		{ "NAME", LEFT, 0, 15, OPTIONAL, 1 },
		{ "METRIC", LEFT, 0, 0, YIELDING, 0 },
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

void table_fill(struct grid grids[SECTION_COUNT], const struct page *page)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		grids[i].screen = page->screen;
	fill_qps(&grids[SECTION_QPS], page);
	if (page->config->metrics.count) {
		fill_selected(&grids[SECTION_PORTS], page);
		return;
	}
	fill_ports(&grids[SECTION_PORTS], page);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		if (grouping == BY_PID)
			fill_processes(&grids[SECTION_OWNERS + grouping], page);
		else
			fill_groups(&grids[SECTION_OWNERS + grouping], page, grouping);
	}
	fill_gpus(&grids[SECTION_GPUS], page);
}

void table_put_heading(struct buffer *out, const struct page *page)
{
	char when[LOCAL_TIME_SIZE], text[MESSAGE_SIZE];

	snprintf(text, sizeof(text), "%s  %s", local_time(when, page->snapshot->time_ns),
		 page->host);
	put_line(out, &page->screen, SEVERITY_OKAY, text);
}

void write_table(struct buffer *out, const struct page *page)
{
	struct grid grids[SECTION_COUNT] = { 0 };

	if (!page->snapshot->device_count && !page->snapshot->since_ns)
		return;
	table_put_heading(out, page);
	table_fill(grids, page);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (i == SECTION_OWNERS && !page->config->metrics.count) {
			put_totals(out, page);
			put_errors_and_congestion(out, page);
		}
		if (i == SECTION_GPUS && !page->config->metrics.count)
			table_put_uncounted(out, page);
		grid_put(&grids[i], out, SIZE_MAX);
		grid_free(&grids[i]);
	}
	put_blame(out, page);
	put_char(out, '\n');
}
