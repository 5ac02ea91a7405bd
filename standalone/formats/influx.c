/* InfluxDB's line protocol: a line for each entity, and for each time at which it was read. */
#include <inttypes.h>

#include "escape.h"
#include "format.h"
#include "formats/tags.h"

/* InfluxDB refuses a field called "time", and one that is called like a tag can't be queried. */
static void put_field_key(struct buffer *out, const struct entity *entity,
			  const struct metric *metric)
{
	const char *key = metric->ident, *tag;
	bool is_taken = strcmp(key, "time") == 0 || strcmp(key, "host") == 0;
	char other[IDENT_SIZE];

	for (size_t i = 0; (tag = series_tag(entity, i)); i++)
		is_taken |= strcmp(key, tag) == 0;
	if (is_taken)
		ident_make_other(other, key);
	put(out, is_taken ? other : key);
}

static bool is_field_at(const struct reading *reading, uint64_t time_ns)
{
	return reading->time_ns == time_ns && !(reading->metric->flags & REPLACED_BY_FACT);
}

static void put_tag(struct buffer *out, struct tag tag)
{
	put_char(out, ',');
	put(out, tag.name);
	put_char(out, '=');
	put_influx_tag(out, tag.value, tag.is_key);
}

static void put_line(struct buffer *out, const struct page *page, const struct entity *entity,
		     const struct reading *first)
{
	struct series series;
	const char *tag;

	series_of(entity, METRIC_GAUGE, &series);
	put(out, series.plugin);
	put_tag(out, (struct tag){ "host", page->host, true });
	for (size_t i = 0; (tag = series_tag(entity, i)); i++)
		put_tag(out, (struct tag){ tag, entity->keys[i], true });
	vec_each(reading, &entity->readings) {
		if (!is_field_at(reading, first->time_ns))
			continue;
		put_char(out, reading == first ? ' ' : ',');
		put_field_key(out, entity, reading->metric);
		put_char(out, '=');
		/* A field may never change its type, so even a whole gauge is a float. */
		if (reading->metric->kind == METRIC_COUNTER) {
			put_u64(out, (uint64_t)series_signed_total(reading));
			put_char(out, 'i');
		} else {
			put_real(out, reading->value);
		}
	}
	put_char(out, ' ');
	put_u64(out, first->time_ns);
	put_char(out, '\n');
}

static bool is_first_of_its_time(const struct entity *entity, const struct reading *reading)
{
	for (const struct reading *earlier = reading; earlier-- > entity->readings.at;)
		if (is_field_at(earlier, reading->time_ns))
			return false;
	return is_field_at(reading, reading->time_ns);
}

void write_influx(struct buffer *out, const struct page *page)
{
	struct arena arena = { 0 };
	struct facts facts = facts_of(&arena, page->snapshot);

	vec_each(entity, &page->snapshot->entities)
		vec_each(reading, &(*entity)->readings)
			if (is_first_of_its_time(*entity, reading))
				put_line(out, page, *entity, reading);
	vec_each(fact, &facts) {
		put(out, fact->name);
		put_tag(out, (struct tag){ "host", page->host, true });
		vec_each(tag, &fact->tags)
			put_tag(out, *tag);
		put(out,
		    formatted(" value=%u %" PRIu64 "\n", fact->value, page->snapshot->time_ns));
	}
	out->failed |= arena.failed;
	arena_free(&arena);
}
