/* One JSON object a line. */
#include <inttypes.h>

#include "escape.h"
#include "format.h"

/* Every value is followed by a comma, which the closing bracket takes back. */
static void close_with(struct buffer *out, char bracket)
{
	if (out->length && out->bytes[out->length - 1] == ',')
		out->length--;
	put_bytes(out, (char[]){ bracket, ',' }, 2);
}

static void put_label(struct buffer *out, const struct label *label)
{
	if (label->from_driver) {
		put_json_string(out, label->name);
	} else {
		put_char(out, '"');
		put(out, label->name);
		put_char(out, '"');
	}
	put_char(out, ':');
	if (label->type == LABEL_INDEXES) {
		put_char(out, '[');
		for (unsigned index = 0; index < 64; index++) {
			if (label->number >> index & 1) {
				put_u64(out, index);
				put_char(out, ',');
			}
		}
		close_with(out, ']');
		return;
	}
	if (label->type == LABEL_TEXT)
		put_json_string(out, label->text);
	else if (label->type == LABEL_SIGNED)
		put(out, formatted("%" PRId64, (int64_t)label->number));
	else
		put_u64(out, label->number);
	put_char(out, ',');
}

/* A text that is NULL or empty is not known, and is left out. */
static void put_text(struct buffer *out, const char *name, const char *text)
{
	if (text && *text)
		put_label(out, &(struct label){ .name = name, .text = text });
}

static void put_time(struct buffer *out, const char *name, uint64_t time_ns)
{
	put_json_string(out, name);
	put_char(out, ':');
	put_seconds(out, time_ns);
	put_char(out, ',');
}

enum section {
	COUNTERS,
	RISES,
	RATES,
	GAUGES
};

static void put_readings(struct buffer *out, const struct entity *entity, enum section section)
{
	static const char *const openings[] = { "\"counters\":{", "\"rises\":{", "\"rates\":{",
						"\"gauges\":{" };
	enum metric_kind kind = section == GAUGES ? METRIC_GAUGE : METRIC_COUNTER;

	put(out, openings[section]);
	vec_each(reading, &entity->readings) {
		const struct metric *metric = reading->metric;

		if (metric->kind != kind ||
		    ((section == RISES || section == RATES) && !reading_has_rise(reading)))
			continue;
		if (metric->flags & ODD_NAME)
			put_json_string(out, metric->name);
		if (!buffer_reserve(out, metric->name_length + sizeof("\"\":,") + NUMBER_SIZE))
			return;

		char *end = out->bytes + out->length;

		if (!(metric->flags & ODD_NAME)) {
			*end++ = '"';
			end = mempcpy(end, metric->name, metric->name_length);
			*end++ = '"';
		}
		*end++ = ':';
		/* Most counters count errors, and stay at 0. */
		if (section == COUNTERS ? !reading->total : section == RATES && reading->value == 0)
			*end++ = '0';
		else if (section == COUNTERS || section == RISES)
			end += text_put_u64(end, section == RISES ? reading->rise : reading->total);
		else
			end += text_put_real(end, reading->value);
		*end++ = ',';
		out->length = (size_t)(end - out->bytes);
	}
	close_with(out, '}');
}

static void put_saturated(struct buffer *out, const struct entity *entity)
{
	put(out, "\"at_ceiling\":[");
	vec_each(reading, &entity->readings) {
		if (reading->is_flagged) {
			put_json_string(out, reading->metric->name);
			put_char(out, ',');
		}
	}
	close_with(out, ']');
}

/* Of GPUs, only those with NVLink count anything. */
static bool has_counters_section(const struct entity *entity)
{
	if (entity->kind != ENTITY_GPU)
		return entity->kind != ENTITY_HUGEPAGES;
	vec_each(reading, &entity->readings)
		if (reading->metric->kind == METRIC_COUNTER)
			return true;
	return false;
}

/* Leaves the object open, for what is nested in it. */
static void open_entity(struct buffer *out, const struct snapshot *snapshot,
			const struct entity *entity)
{
	put_char(out, '{');
	vec_each(label, &entity->labels)
		if (!label->from_driver)
			put_label(out, label);
	if (entity->kind == ENTITY_QP) {
		put(out, "\"driver\":{");
		vec_each(label, &entity->labels)
			if (label->from_driver)
				put_label(out, label);
		close_with(out, '}');
		return;
	}
	if (entity->time_ns != snapshot->time_ns)
		put_time(out, "time", entity->time_ns);
	if (has_counters_section(entity)) {
		put_readings(out, entity, COUNTERS);
		if (snapshot->since_ns)
			put_readings(out, entity, RISES);
		if (snapshot->has_rates)
			put_readings(out, entity, RATES);
	}
	put_readings(out, entity, GAUGES);
	if (entity->kind == ENTITY_PORT)
		put_saturated(out, entity);
}

struct cursor {
	const struct snapshot *snapshot;
	size_t next;
};

/* The next entity if it is of this kind. Those that have left are passed over. */
static const struct entity *peek(struct cursor *cursor, enum entity_kind kind)
{
	for (; cursor->next < cursor->snapshot->entities.count; cursor->next++) {
		const struct entity *entity = cursor->snapshot->entities.at[cursor->next];

		if (!entity->departed)
			return entity->kind == kind ? entity : NULL;
	}
	return NULL;
}

static void put_array(struct buffer *out, struct cursor *cursor, const char *name,
		      enum entity_kind kind)
{
	put_json_string(out, name);
	put(out, ":[");
	for (const struct entity *entity; (entity = peek(cursor, kind));) {
		cursor->next++;
		open_entity(out, cursor->snapshot, entity);
		close_with(out, '}');
	}
	close_with(out, ']');
}

static void put_groups(struct buffer *out, struct cursor *cursor, bool by_pid)
{
	put(out, by_pid ? "\"processes\":[" : "\"groups\":[");
	for (const struct entity *group;
	     (group = peek(cursor, ENTITY_GROUP)) && (group->grouping == BY_PID) == by_pid;) {
		cursor->next++;
		open_entity(out, cursor->snapshot, group);
		put_array(out, cursor, "devices", ENTITY_GROUP_DEVICE);
		close_with(out, '}');
	}
	close_with(out, ']');
}

static void put_findings(struct buffer *out, const struct snapshot *snapshot)
{
	put(out, "\"findings\":[");
	vec_each(finding, &snapshot->findings) {
		put_char(out, '{');
		put_text(out, "rule", finding->rule);
		put_text(out, "severity", health_names[finding->severity]);
		put_text(out, "device", finding->device);
		if (finding->kind == ENTITY_PORT)
			put(out, formatted("\"port\":%u,", finding->port));
		put_text(out, "pci", finding->pci);
		put_text(out, "slot", finding->slot);
		put_text(out, "port_guid", finding->port_guid);
		put_time(out, "began", finding->began_ns);
		put(out, finding->is_older ? "\"older\":true," : "");
		put(out, finding->harms_jobs ? "\"harms_job\":true," : "");
		put_text(out, "summary", finding->summary);
		put_text(out, "text", finding->text);
		close_with(out, '}');
	}
	close_with(out, ']');
}

static void put_note(struct buffer *out, struct note note)
{
	static const char *const kinds[] = {
		[NOTE_FAULT] = "fault", [NOTE_HEADING] = "heading", [NOTE_SUBJECT] = "subject",
		[NOTE_FACT] = "ok",	[NOTE_GAP] = "gap",	    [NOTE_REMEDY] = "fix",
		[NOTE_COMMAND] = "run"
	};

	put_char(out, '{');
	put_text(out, "kind", kinds[note.kind]);
	put_text(out, "text", note.text);
	put_text(out, "reading", note.reading);
	put_text(out, "formula", note.formula);
	put_text(out, "origin", note.origin);
	close_with(out, '}');
}

static void put_checks(struct buffer *out, const struct snapshot *snapshot)
{
	put(out, "\"checks\":[");
	vec_each(note, &snapshot->checks)
		put_note(out, *note);
	put_faults(out, snapshot, put_note);
	close_with(out, ']');
}

static void put_blame(struct buffer *out, const struct blame *blame)
{
	static const char *const verdicts[] = { [BLAME_UNKNOWN] = "unknown",
						[BLAME_NEITHER] = "neither",
						[BLAME_VICTIM] = "victim",
						[BLAME_OWN_FAULT] = "own_fault" };

	put(out, "\"blame\":{");
	put_text(out, "verdict", verdicts[blame->verdict]);
	put_text(out, "evidence", blame->evidence);
	close_with(out, '}');
}

/* The groups that have just left, with the bytes of their last interval. */
static void put_departed(struct buffer *out, const struct snapshot *snapshot)
{
	put(out, "\"departed\":[");
	vec_each(group, &snapshot->entities) {
		if ((*group)->kind != ENTITY_GROUP || !(*group)->departed)
			continue;
		put_char(out, '{');
		vec_each(label, &(*group)->labels)
			put_label(out, label);
		put_readings(out, *group, COUNTERS);
		close_with(out, '}');
	}
	close_with(out, ']');
}

void write_json(struct buffer *out, const struct page *page)
{
	struct cursor cursor = { page->snapshot, 0 };

	put_char(out, '{');
	put_time(out, "time", page->snapshot->time_ns);
	if (page->snapshot->since_ns)
		put_time(out, "since", page->snapshot->since_ns);
	put_text(out, "host", page->host);
	if (page->config->check)
		put_checks(out, page->snapshot);
	if (page->config->judges_health)
		put_findings(out, page->snapshot);
	if (page->snapshot->since_ns)
		put_blame(out, &page->snapshot->blame);
	put_array(out, &cursor, "ports", ENTITY_PORT);
	put_array(out, &cursor, "devices", ENTITY_DEVICE);
	put_groups(out, &cursor, true);
	put_groups(out, &cursor, false);
	put_departed(out, page->snapshot);
	put_array(out, &cursor, "qps", ENTITY_QP);
	put_array(out, &cursor, "gpus", ENTITY_GPU);
	put(out, "\"system\":");
	open_entity(out, page->snapshot, page->snapshot->entities.at[cursor.next++]);
	put_array(out, &cursor, "hugepages", ENTITY_HUGEPAGES);
	close_with(out, '}');
	close_with(out, '}');
	if (!out->failed)
		out->bytes[out->length - 1] = '\n';
}
