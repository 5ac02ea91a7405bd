/* Prometheus's text format, which wants all lines of one name together, and no timestamps. */
#include <stdio.h>

#include "escape.h"
#include "format.h"
#include "formats/tags.h"

struct line {
	const char *family;
	size_t position; /* of the entity */
	const struct reading *reading;
};

struct lines {
	VEC(struct line) all;
	struct arena arena;
};

static const char *family_of(struct lines *lines, const struct entity *entity,
			     const struct metric *metric, bool hashed)
{
	char family[2 * IDENT_SIZE + 8], other[IDENT_SIZE];
	struct series series;

	series_of(entity, METRIC_GAUGE, &series);
	if (hashed)
		ident_make_other(other, metric->name);
	snprintf(family, sizeof(family), "%s_%s%s", series.plugin, hashed ? other : metric->ident,
		 metric->kind == METRIC_COUNTER ? "_total" : "");
	for (char *at = family; *at; at++) {
		if (*at >= 'A' && *at <= 'Z')
			*at = (char)(*at - 'A' + 'a');
		else if (*at == '-')
			*at = '_';
	}
	return arena_text(&lines->arena, family);
}

static int by_family(const void *a, const void *b)
{
	const struct line *x = a, *y = b;
	int order = strcmp(x->family, y->family);

	return order ? order : ORDER(x->position, y->position);
}

/*
 * Folding case and dashes can give two metrics one name, and one such pair voids the whole file.
 * In a family that has several, only the metric that needed no folding keeps the name.
 */
static void tell_apart(struct lines *lines, const struct snapshot *snapshot)
{
	for (size_t first = 0, end; first < lines->all.count; first = end) {
		const char *family = lines->all.at[first].family;
		const char *name = lines->all.at[first].reading->metric->name;
		bool is_shared = false;

		for (end = first;
		     end < lines->all.count && strcmp(lines->all.at[end].family, family) == 0;
		     end++)
			is_shared |= strcmp(lines->all.at[end].reading->metric->name, name) != 0;
		for (struct line *line = &lines->all.at[first];
		     is_shared && line < &lines->all.at[end]; line++) {
			const struct metric *metric = line->reading->metric;

			if (metric->kind == METRIC_GAUGE ||
			    strpbrk(metric->name, "-ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
				line->family = family_of(
					lines, snapshot->entities.at[line->position], metric, true);
		}
	}
}

static void put_heading(struct buffer *out, const char *family, const struct metric *metric)
{
	put(out, formatted("# HELP %s %s%s\n# TYPE %s %s\n", family,
			   *metric->help ? metric->help : "The driver's own reading of this name",
			   *metric->unit ? formatted(" (%s)", metric->unit) : "", family,
			   metric->kind == METRIC_COUNTER ? "counter" : "gauge"));
}

static void put_label(struct buffer *out, bool is_first, struct tag tag)
{
	put_char(out, is_first ? '{' : ',');
	put(out, tag.name);
	put(out, "=\"");
	put_prometheus_value(out, tag.value, tag.is_key);
	put_char(out, '"');
}

static void put_line(struct buffer *out, const struct line *line, const struct entity *entity)
{
	const char *tag;
	size_t count = 0;

	put(out, line->family);
	for (; (tag = series_tag(entity, count)); count++)
		put_label(out, !count, (struct tag){ tag, entity->keys[count], true });
	put(out, count ? "} " : " ");
	if (line->reading->metric->kind == METRIC_COUNTER)
		put_u64(out, series_total(line->reading));
	else
		put_real(out, line->reading->value);
	put_char(out, '\n');
}

static void put_facts(struct buffer *out, struct facts facts)
{
	vec_each(fact, &facts) {
		if (fact == facts.at || strcmp(fact->name, fact[-1].name) != 0)
			put_heading(
				out, fact->name,
				&(struct metric){ .unit = "", fact->help, .kind = METRIC_GAUGE });
		put(out, fact->name);
		vec_each(tag, &fact->tags)
			put_label(out, tag == fact->tags.at, *tag);
		put(out, formatted("} %u\n", fact->value));
	}
}

void write_prometheus(struct buffer *out, const struct page *page)
{
	const struct snapshot *snapshot = page->snapshot;
	struct lines lines = { 0 };

	for (size_t i = 0; i < snapshot->entities.count; i++) {
		const struct entity *entity = snapshot->entities.at[i];

		vec_each(reading, &entity->readings)
			if (!(reading->metric->flags & REPLACED_BY_FACT))
				arena_add(&lines.arena, &lines.all,
					  (struct line){
						  family_of(&lines, entity, reading->metric, false),
						  i, reading });
	}
	vec_sort(&lines.all, by_family);
	tell_apart(&lines, snapshot);
	vec_sort(&lines.all, by_family);

	put_facts(out, facts_of(&lines.arena, snapshot));
	vec_each(line, &lines.all) {
		if (line == lines.all.at || strcmp(line->family, line[-1].family) != 0)
			put_heading(out, line->family, line->reading->metric);
		put_line(out, line, snapshot->entities.at[line->position]);
	}
	out->failed |= lines.arena.failed;
	arena_free(&lines.arena);
}
