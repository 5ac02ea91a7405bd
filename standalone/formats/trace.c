#include "formats/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "escape.h"
#include "formats/tags.h"

/* Above any real pid, so that a trace can be merged with a program's own. */
#define FIRST_PID (UINT64_C(1) << 22)
#define PIDS ((UINT64_C(1) << 31) - FIRST_PID)
/* A track has dried up when its next sample is this late. */
#define DRY_AFTER_NS (5 * SECOND_NS)
#define NAME_SIZE 512

struct trace_process {
	uint64_t pid;
	uint64_t needed_until_ns; /* after that it is forgotten, and named again if it returns */
};

struct trace_track {
	uint64_t key, pid;
	const struct metric *metric;
	uint64_t read_ns, dry_ns;
	double written; /* the latest value in the trace; NAN before the first */
};

struct trace_span {
	uint64_t key;
	bool is_present;
	char name[NAME_SIZE];
};

/* Leaves the object open. The comma comes first, so that each event can end its line at once. */
static void open_event(struct trace *trace, const char *phase, const char *name, uint64_t pid,
		       uint64_t time_ns)
{
	struct buffer *out = &trace->text;

	put(out, formatted("%c{\"ph\":\"%s\",\"name\":", trace->has_events ? ',' : '[', phase));
	trace->has_events = true;
	put_json_string(out, name);
	put(out, formatted(",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":%" PRIu64, pid, pid,
			   time_ns / 1000));
}

static void close_with_text(struct trace *trace, const char *key, const char *text)
{
	put(&trace->text, formatted(",\"args\":{\"%s\":", key));
	put_json_string(&trace->text, text);
	put(&trace->text, "}}\n");
}

/* Such as "node1 mlx5_0:1", "node1 gpu 0" or "node1 job 4711"; the host has only its own name. */
static const char *name_entity(char name[MESSAGE_SIZE], const char *host,
			       const struct entity *entity)
{
	if (!entity || !entity->keys[0])
		return host;

	bool is_adapter = entity->kind == ENTITY_PORT || entity->kind == ENTITY_DEVICE;
	bool is_group = entity->kind == ENTITY_GROUP || entity->kind == ENTITY_GROUP_DEVICE;
	const char *kind = is_group ? grouping_names[entity->grouping] : series_tag(entity, 0);

	return format_into(name, "%s %s%s%s%s%s", host, is_adapter ? "" : kind,
			   is_adapter ? "" : " ", entity->keys[0], entity->keys[1] ? ":" : "",
			   entity->keys[1] ? entity->keys[1] : "");
}

/* The pid of an entity, or of the host for NULL. It is named on its first use. */
static uint64_t use_process(struct trace *trace, const struct entity *entity, uint64_t time_ns,
			    uint64_t until_ns)
{
	char room[MESSAGE_SIZE];
	const char *name = name_entity(room, trace->host, entity);
	uint64_t pid = FIRST_PID + hash_text(name) % PIDS;
	struct trace_process *process = table_get(&trace->processes, pid);

	trace->text.failed |= !process;
	if (process && !process->needed_until_ns) {
		open_event(trace, "M", "process_name", pid, time_ns);
		close_with_text(trace, "name", name);
	}
	if (process && until_ns > process->needed_until_ns)
		process->needed_until_ns = until_ns;
	return pid;
}

static void put_instant(struct trace *trace, uint64_t pid, uint64_t time_ns, enum severity severity,
			const char *text)
{
	open_event(trace, "i", text, pid, time_ns);
	put(&trace->text, ",\"cat\":\"event\",\"s\":\"p\"");
	close_with_text(trace, "severity",
			severity == SEVERITY_FAILURE   ? "critical"
			: severity == SEVERITY_WARNING ? "warning"
						       : "okay");
}

static void put_value(struct trace *trace, struct trace_track *track, uint64_t time_ns,
		      double value)
{
	struct buffer *out = &trace->text;
	const struct metric *metric = track->metric;
	bool is_counter = metric->kind == METRIC_COUNTER;
	bool is_traffic = is_counter && strcmp(metric->unit, "bytes") == 0;

	open_event(trace, "C", metric->name, track->pid, time_ns);
	put(out, ",\"args\":{");
	put_json_string(out, is_traffic	     ? "Gb/s"
			     : is_counter    ? "per second"
			     : *metric->unit ? metric->unit
					     : "value");
	put_char(out, ':');
	put_real(out, is_traffic ? value * 8 / 1e9 : value);
	put(out, "}}\n");
	track->written = value;
}

/* A track cannot have a gap, and would show its last value for ever. An instant explains the 0. */
static void interrupt_track(struct trace *trace, struct trace_track *track)
{
	if (isnan(track->written))
		return;
	put_value(trace, track, track->read_ns + 1000, 0);
	put_instant(trace, track->pid, track->read_ns, SEVERITY_WARNING,
		    formatted("no readings of %s", track->metric->name));
	track->written = NAN;
}

/* A viewer draws a value from its time on, so a rate or a mean stands at its interval's start. */
static uint64_t drawn_from_ns(const struct trace_track *track, const struct reading *reading,
			      uint64_t interval_ns)
{
	if (reading->metric->kind == METRIC_GAUGE && !(reading->metric->flags & PERIOD))
		return reading->time_ns;
	return track->read_ns ? track->read_ns : reading->time_ns - interval_ns;
}

void trace_sample(struct trace *trace, const struct entity *entity, const struct reading *reading,
		  uint64_t interval_ns)
{
	uint64_t dry_ns = reading->time_ns + interval_ns + DRY_AFTER_NS;
	uint64_t pid = use_process(trace, entity, reading->time_ns, dry_ns);
	struct trace_track *track =
		table_get(&trace->tracks, hash_mix(pid, hash_text(reading->metric->name)));

	trace->text.failed |= !track;
	if (!track)
		return;
	if (!track->metric)
		*track = (struct trace_track){ track->key, pid, reading->metric, .written = NAN };

	/* A total without a rate has just come, or was reset. */
	if (isnan(reading->value) || reading->is_saturated)
		interrupt_track(trace, track);
	else if (reading->value != track->written)
		put_value(trace, track, drawn_from_ns(track, reading, interval_ns), reading->value);
	track->read_ns = reading->time_ns;
	track->dry_ns = dry_ns;
}

static void put_span_edge(struct trace *trace, const char *phase, const struct trace_span *span,
			  uint64_t time_ns)
{
	open_event(trace, phase, span->name, use_process(trace, NULL, time_ns, UINT64_MAX),
		   time_ns);
	put(&trace->text, formatted(",\"cat\":\"owner\",\"id\":\"0x%" PRIx64 "\"}\n", span->key));
}

static void follow_group(struct trace *trace, const struct entity *group, uint64_t time_ns)
{
	const struct label *command =
		entity_label(group, "pid") ? entity_label(group, "name") : NULL;
	uint64_t key = hash_mix(hash_mix(hash_text(trace->host), group->grouping),
				hash_text(group->keys[0]));
	struct trace_span *span = table_get(&trace->spans, key);

	trace->text.failed |= !span;
	if (!span)
		return;
	span->is_present = true;
	if (*span->name)
		return;
	snprintf(span->name, sizeof(span->name), "%s %s%s%s", grouping_names[group->grouping],
		 group->keys[0], command ? " " : "", command ? command->text : "");
	put_span_edge(trace, "b", span, time_ns);
}

void trace_follow(struct trace *trace, const struct snapshot *snapshot)
{
	uint64_t now = snapshot->time_ns;

	vec_each(span, &trace->spans)
		span->is_present = false;
	vec_each(group, &snapshot->entities)
		if ((*group)->kind == ENTITY_GROUP && !(*group)->departed &&
		    strcmp((*group)->keys[0], "_kernel") != 0)
			follow_group(trace, *group, now);
	table_drop(&trace->spans, span, !span->is_present, put_span_edge(trace, "e", span, now));
	vec_each(event, &snapshot->events)
		put_instant(trace, use_process(trace, event->entity, now, now + DRY_AFTER_NS), now,
			    event->severity, event->text);
	table_drop(&trace->tracks, track, track->dry_ns < now, interrupt_track(trace, track));
	table_drop(&trace->processes, process, process->needed_until_ns < now, (void)0);
}

void trace_close(struct trace *trace, uint64_t time_ns)
{
	/* The last value is written once more, so that its interval has an end. */
	vec_each(track, &trace->tracks)
		if (!isnan(track->written))
			put_value(trace, track, track->read_ns, track->written);
	vec_each(span, &trace->spans)
		put_span_edge(trace, "e", span, time_ns);
	use_process(trace, NULL, time_ns, UINT64_MAX);
	put(&trace->text, "]\n");
}

void trace_free(struct trace *trace)
{
	buffer_free(&trace->text);
	table_free(&trace->processes);
	table_free(&trace->tracks);
	table_free(&trace->spans);
}
