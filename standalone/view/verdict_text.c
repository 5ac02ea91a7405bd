/* The answer to --health. */
#include "view/verdict_text.h"

#include "escape.h"
#include "format.h"

/* Slurm's Reason and node-problem-detector's message take the first line. */
#define FIRST_LINE_BYTES 80

int verdict_status(enum convention convention, enum health health)
{
	static const int for_draining[] = { [HEALTH_CRITICAL] = 1, [HEALTH_UNKNOWN] = 2 };

	return convention == FOR_DRAINING ? for_draining[health] : (int)health;
}

/* Adds as many findings as fit, and counts the rest. The first is cut if it must be. */
static void put_summaries(struct buffer *line, const struct snapshot *snapshot)
{
	size_t count = snapshot->findings.count;

	for (size_t shown = 0; shown < count; shown++) {
		const char *summary = snapshot->findings.at[shown].summary;
		const char *rest =
			shown + 1 < count ? formatted("; %zu more", count - shown - 1) : "";
		size_t room = FIRST_LINE_BYTES - strlen(rest) - (shown ? strlen("; ") : 0);

		if (shown && line->length + strlen(summary) > room) {
			put(line, formatted("; %zu more", count - shown));
			return;
		}
		put(line, shown ? "; " : "");
		put_bytes(line, summary, strnlen(summary, room - line->length));
	}
}

void put_verdict_line(struct buffer *out, const struct snapshot *snapshot)
{
	static const char *const words[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };
	struct buffer line = { 0 };

	put(&line, "RDMA ");
	put(&line, words[snapshot->health]);
	put(&line, ": ");
	if (snapshot->health == HEALTH_UNKNOWN && snapshot->doubt) {
		put(&line, snapshot->doubt);
	} else if (snapshot->findings.count) {
		put_summaries(&line, snapshot);
	} else {
		put_u64(&line, snapshot->ports_active);
		put(&line, snapshot->ports_active == 1 ? " port active" : " ports active");
	}
	/* To Nagios a bar starts the performance data. Plain ASCII makes a byte a character. */
	for (size_t i = 0; i < line.length && i < FIRST_LINE_BYTES; i++) {
		char byte = line.bytes[i];

		put_char(out, (char)(byte < ' ' || byte > '~' || byte == '|' ? '?' : byte));
	}
	put_char(out, '\n');
	out->failed |= line.failed;
	buffer_free(&line);
}

static void put_row(struct buffer *out, enum health health, const char *rule, size_t rule_columns,
		    const char *text)
{
	put(out, health_names[health]);
	put_spaces(out, strlen("critical  ") - strlen(health_names[health]));
	put(out, rule);
	put_spaces(out, rule_columns + 2 - strlen(rule));
	put_printable(out, text, SIZE_MAX);
	put_char(out, '\n');
}

void write_verdict(struct buffer *out, const struct page *page)
{
	const struct snapshot *snapshot = page->snapshot;
	size_t rule_columns = 0;

	put_verdict_line(out, snapshot);
	vec_each(finding, &snapshot->findings)
		rule_columns = MAX(rule_columns, strlen(finding->rule));
	vec_each(finding, &snapshot->findings)
		put_row(out, finding->severity, finding->rule, rule_columns, finding->text);
	if (snapshot->doubt && snapshot->findings.count)
		put_row(out, HEALTH_UNKNOWN, "", rule_columns, snapshot->doubt);
	if (!snapshot->has_record && snapshot->device_count)
		put(out,
		    "There is no record yet, so errors and flaps were not judged: see --since\n");
}
