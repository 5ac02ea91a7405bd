/* The table for people: plain lines without escapes, so that it reads the same in a log. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "escape.h"
#include "format.h"
#include "grid.h"
#include "group_remarks.h"

#define GRID(columns) ((struct grid){ columns, LENGTH(columns), { 0 }, { 0 } })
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
	char name[MESSAGE_SIZE];

	if (rest < PAGE_COLUMNS && rest + strlen(key) > PAGE_COLUMNS) {
		mark = "+";
		key += strlen(key) - (PAGE_COLUMNS - rest - strlen(mark));
		while ((*key & 0xc0) == 0x80) /* inside a UTF-8 character */
			key++;
	}
	snprintf(name, sizeof(name), "%s%s%s%s%s", prefix, mark, key, colon, second);
	grid_row(grid);
	grid_text(grid, name);
}

static bool has_errors(const struct reading *reading)
{
	return reading->is_flagged ||
	       ((reading->metric->flags & ERRORS) && reading->rise && !reading->is_saturated);
}

static void remark_on_errors(struct grid *grid, const struct entity *entity)
{
	vec_each(reading, &entity->readings) {
		if (reading->is_flagged)
			grid_remark(grid, "%s at ceiling", reading->metric->name);
		else if (has_errors(reading))
			grid_remark(grid, "%s +%" PRIu64, reading->metric->name, reading->rise);
	}
}

static void add_port(struct grid *grid, const struct entity *port)
{
	double tx_drops = entity_value(port, TX_DROPS), rx_drops = entity_value(port, RX_DROPS);

	row_of(grid, "", port);
	cell_label(grid, port, "state");
	cell_short(grid, entity_value(port, PORT_LINK_SPEED_BPS), 1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		cell_fixed(grid, entity_value(port, way->bytes) * 8 / 1e9, 2);
		cell_short(grid, entity_value(port, way->pkts), 1000);
		cell_fixed(grid, entity_value(port, way->percent), 1);
	}
	cell_short(grid, isnan(tx_drops) ? rx_drops : tx_drops + (isnan(rx_drops) ? 0 : rx_drops),
		   1000);
	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++)
		if (entity_reading(port, way->peak_bps))
			grid_remark(grid, "%s peak %.2f Gb/s", way->name,
				    entity_value(port, way->peak_bps) / 1e9);
	remark_on_errors(grid, port);
}

/* A device has a row only when it has errors, does not respond, or counts its traffic as a whole.
 */
static void add_device(struct grid *grid, const struct entity *device)
{
	bool is_silent = entity_value(device, DEVICE_RESPONDING) == 0;
	bool is_notable = is_silent || entity_reading(device, TX_PKTS);

	vec_each(reading, &device->readings)
		is_notable |= has_errors(reading);
	if (is_notable)
		add_port(grid, device);
	if (is_silent)
		grid_remark(grid, "not responding");
}

static void put_ports(struct buffer *out, const struct page *page)
{
	static const struct column columns[] = {
		{ "PORT", LEFT, 8, 18, ALWAYS },
		{ "STATE", LEFT, 6, 12, ALWAYS },
		{ .title = "SPEED" },
		{ .title = "TX Gb/s" },
		{ .title = "TX pkt/s" },
		{ .title = "TX%", .least = 5 },
		{ .title = "RX Gb/s" },
		{ .title = "RX pkt/s" },
		{ .title = "RX%", .least = 5 },
		{ .title = "DROPS/s" },
	};
	struct grid grid = GRID(columns);

	each_entity(port, page, ENTITY_PORT)
		add_port(&grid, *port);
	each_entity(device, page, ENTITY_DEVICE)
		add_device(&grid, *device);
	grid_finish(&grid, out);
}

/* The devices of the group at @position in the report: "mlx5_0", or "mlx5_0+7" for eight. */
static void cell_devices(struct grid *grid, const struct snapshot *snapshot,
			 struct entity *const *position)
{
	struct entity *const *end = snapshot->entities.at + snapshot->entities.count;
	const char *first = NULL;
	size_t count = 0;
	char text[DEVICE_NAME_SIZE + NUMBER_SIZE];

	while (++position < end && (*position)->kind == ENTITY_GROUP_DEVICE)
		if (!(*position)->departed && !count++)
			first = (*position)->keys[1];
	if (count > 1)
		snprintf(text, sizeof(text), "%.10s+%zu", first, count - 1);
	grid_text(grid, count > 1 ? text : first);
}

static void remark_on_group(struct grid *grid, const struct entity *group)
{
	remark_on_traffic(grid, group);
	if (entity_value(group, GROUP_QP_ERROR) > 0)
		grid_remark(grid, "%.0f QPs in error", entity_value(group, GROUP_QP_ERROR));
	if (entity_value(group, GROUP_MEMLOCK_PERCENT) >= 80)
		grid_remark(grid, "memlock at %.0f%%", entity_value(group, GROUP_MEMLOCK_PERCENT));
	remark_on_memlock_limit(grid, group);
	remark_on_errors(grid, group);
}

static void put_processes(struct buffer *out, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "PID" },
		{ "NAME", LEFT, 0, 15, ALWAYS },
		{ "USER", LEFT, 0, 10, ALWAYS },
		{ "JOB", LEFT, 0, 14, OPTIONAL },
		{ "S", LEFT, 0, 1, ALWAYS },
		{ .title = "NI" },
		{ .title = "THR" },
		{ .title = "QP" },
		{ .title = "PINNED" },
		{ .title = "RES" },
		{ .title = "GPU%", .presence = OPTIONAL },
		{ "DEVICE", LEFT, 0, 14, OPTIONAL },
		{ "COMMAND", LEFT, 20, PAGE_COLUMNS, ALWAYS },
	};
	struct grid grid = GRID(columns);

	each_entity(position, page, ENTITY_GROUP) {
		static const char *const labels[] = {
			"pid", "name", "user", "job", "state", "nice"
		};
		const struct entity *process = *position;

		if (process->grouping != BY_PID)
			continue;
		grid_row(&grid);
		for (size_t i = 0; i < LENGTH(labels); i++)
			cell_label(&grid, process, labels[i]);
		cell_fixed(&grid, entity_value(process, GROUP_THREADS), 0);
		cell_fixed(&grid, entity_value(process, GROUP_QP), 0);
		cell_short(&grid, entity_value(process, GROUP_PINNED_BYTES), 1024);
		cell_short(&grid, entity_value(process, GROUP_RESIDENT_BYTES), 1024);
		cell_fixed(&grid, entity_value(process, GROUP_GPU_PERCENT), 0);
		cell_devices(&grid, page->snapshot, position);
		cell_label(&grid, process, "cmdline");
		remark_on_group(&grid, process);
	}
	grid_finish(&grid, out);
}

static void put_groups(struct buffer *out, const struct page *page, enum grouping grouping)
{
	static const char *const titles[] = { [BY_NAME] = "NAME",
					      [BY_USER] = "USER",
					      [BY_JOB] = "JOB",
					      [BY_POD] = "POD",
					      [BY_CGROUP] = "CGROUP" };
	const struct column columns[] = {
		{ titles[grouping], LEFT, 0, 36, ALWAYS },
		{ .title = "PROCS" },
		{ .title = "QP" },
		{ .title = "CQ" },
		{ .title = "MR" },
		{ .title = "REGISTERED" },
		{ .title = "PINNED" },
		{ .title = "RES" },
		{ .title = "GPU%", .presence = OPTIONAL },
		{ "DEVICE", LEFT, 6, 14, OPTIONAL },
	};
	struct grid grid = GRID(columns);

	each_entity(position, page, ENTITY_GROUP) {
		static const enum metric_id counts[] = { GROUP_PROCESSES, GROUP_QP, GROUP_CQ,
							 GROUP_MR };
		static const enum metric_id sizes[] = { GROUP_MR_BYTES, GROUP_PINNED_BYTES,
							GROUP_RESIDENT_BYTES };
		const struct entity *group = *position;

		if (group->grouping != grouping)
			continue;
		row_of(&grid, "", group);
		for (size_t i = 0; i < LENGTH(counts); i++)
			cell_fixed(&grid, entity_value(group, counts[i]), 0);
		for (size_t i = 0; i < LENGTH(sizes); i++)
			cell_short(&grid, entity_value(group, sizes[i]), 1024);
		cell_fixed(&grid, entity_value(group, GROUP_GPU_PERCENT), 0);
		cell_devices(&grid, page->snapshot, position);
		remark_on_group(&grid, group);
	}
	grid_finish(&grid, out);
}

/* Without this line, a node whose first dump is slow would look idle. */
static void put_uncounted(struct buffer *out, const struct page *page)
{
	const char *first = NULL;
	size_t count = 0;

	each_entity(device, page, ENTITY_DEVICE)
		if ((*device)->is_counting && !count++)
			first = (*device)->keys[0];
	if (!first)
		return;
	put(out, "\nQueue pairs and memory regions are still being counted on ");
	put_printable(out, first, 18);
	if (count > 1) {
		put(out, " and ");
		put_u64(out, count - 1);
		put(out, " more");
	}
	put(out, ".\n");
}

static void put_qps(struct buffer *out, const struct page *page)
{
	static const char *const labels[] = { "device",		"port",	 "lqpn",   "rqpn",
					      "type",		"state", "rq_psn", "sq_psn",
					      "path_mig_state", "pdn",	 "pid",	   "name" };
	static const struct column columns[] = {
		{ "DEVICE", LEFT, 0, 12, ALWAYS },
		{ .title = "PORT" },
		{ .title = "LQPN" },
		{ .title = "RQPN" },
		{ "TYPE", LEFT, 0, 13, ALWAYS },
		{ "STATE", LEFT, 0, 7, ALWAYS },
		{ .title = "RQ-PSN" },
		{ .title = "SQ-PSN" },
		{ "PATH-MIG", LEFT, 0, 8, ALWAYS },
		{ .title = "PDN" },
		{ .title = "PID" },
		{ "NAME", LEFT, 15, 32, ALWAYS },
	};
	struct grid grid = GRID(columns);

	each_entity(qp, page, ENTITY_QP) {
		char text[NUMBER_SIZE];

		grid_row(&grid);
		for (size_t i = 0; i < LENGTH(labels); i++)
			cell_label(&grid, *qp, labels[i]);
		remark_on_peer(&grid, *qp);
		vec_each(label, &(*qp)->labels)
			if (label->from_driver || strcmp(label->name, "subtype") == 0)
				grid_remark(&grid, "%s %s", label->name, label_text(text, label));
	}
	grid_finish(&grid, out);
}

static void put_gpus(struct buffer *out, const struct page *page)
{
	static const struct column columns[] = {
		{ .title = "GPU" },
		{ "BUS", LEFT, 0, 16, ALWAYS },
		{ .title = "BUSY%" },
		{ .title = "MEM BUSY%" },
		{ .title = "USED" },
		{ .title = "TOTAL" },
		{ "NAME", LEFT, 20, 48, ALWAYS },
	};
	struct grid grid = GRID(columns);

	each_entity(gpu, page, ENTITY_GPU) {
		row_of(&grid, "", *gpu);
		cell_label(&grid, *gpu, "bus_id");
		cell_fixed(&grid, entity_value(*gpu, GPU_BUSY_PERCENT), 0);
		cell_fixed(&grid, entity_value(*gpu, GPU_MEMORY_BUSY_PERCENT), 0);
		cell_short(&grid, entity_value(*gpu, GPU_MEMORY_USED_BYTES), 1024);
		cell_short(&grid, entity_value(*gpu, GPU_MEMORY_TOTAL_BYTES), 1024);
		cell_label(&grid, *gpu, "name");
	}
	grid_finish(&grid, out);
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
static void put_selected(struct buffer *out, const struct page *page)
{
	static const struct column columns[] = {
		{ "OF", LEFT, 8, 18, ALWAYS },
		{ "NAME", LEFT, 0, 15, OPTIONAL },
		{ "METRIC", LEFT, 0, 0, YIELDING },
		{ .title = "VALUE" },
		{ .title = "PER SECOND", .presence = OPTIONAL },
	};
	struct grid grid = GRID(columns);

	vec_each(entity, &page->snapshot->entities)
		for (size_t i = 0; !(*entity)->departed && i < (*entity)->readings.count; i++) {
			const struct reading *reading = &(*entity)->readings.at[i];

			add_selected(&grid, *entity, reading);
			if (page->snapshot->since_ns && reading->rise && !reading->is_saturated)
				grid_remark(&grid, "+%" PRIu64, reading->rise);
		}
	grid_finish(&grid, out);
}

void write_table(struct buffer *out, const struct page *page)
{
	time_t seconds = (time_t)(page->snapshot->time_ns / SECOND_NS);
	char when[32] = "";
	struct tm local;

	if (!page->snapshot->device_count)
		return;
	if (localtime_r(&seconds, &local))
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M:%S  ", &local);
	put(out, when);
	put_printable(out, page->host, PAGE_COLUMNS - strlen(when));
	put_char(out, '\n');
	if (page->config->metrics.count) {
		put_selected(out, page);
	} else {
		put_ports(out, page);
		put_totals(out, page);
		put_trouble(out, page);
		put_processes(out, page);
		for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
			if (grouping != BY_PID)
				put_groups(out, page, grouping);
		put_uncounted(out, page);
		put_gpus(out, page);
	}
	put_qps(out, page);
	put_blame(out, page);
	put_char(out, '\n');
}
