/* The two formats that use collectd's identifiers: its exec plugin's, and write_graphite's. */
#include "format.h"

typedef void (*line_writer)(struct buffer *out, const struct page *page,
			    const struct series *series, const struct reading *reading);

static void write_lines(struct buffer *out, const struct page *page, line_writer write_line)
{
	vec_each(entity, &page->snapshot->entities) {
		struct series counters, gauges;

		series_of(*entity, METRIC_COUNTER, &counters);
		series_of(*entity, METRIC_GAUGE, &gauges);
		vec_each(reading, &(*entity)->readings)
			write_line(out, page,
				   reading->metric->kind == METRIC_COUNTER ? &counters : &gauges,
				   reading);
	}
}

static void put_identifier(struct buffer *out, char separator, const struct series *series,
			   const struct metric *metric)
{
	put_char(out, separator);
	put(out, series->plugin);
	if (series->instance[0])
		put_char(out, '-');
	put(out, series->instance);
	put_char(out, separator);
	put(out, series->type);
	put_char(out, '-');
	put(out, metric->ident);
}

/* The host's name goes as it is, but for the characters that would break the line. */
static void put_host(struct buffer *out, const char *host, const char *unsafe)
{
	for (; *host; host++)
		put_bytes(out, *host <= ' ' || *host > '~' || strchr(unsafe, *host) ? "_" : host,
			  1);
}

static void put_putval(struct buffer *out, const struct page *page, const struct series *series,
		       const struct reading *reading)
{
	put(out, "PUTVAL \"");
	put_host(out, page->host, "\"\\/");
	put_identifier(out, '/', series, reading->metric);
	put(out, "\" interval=");
	put_real(out, ns_to_seconds(page->config->interval_ns));
	put_char(out, ' ');
	put_seconds(out, reading->time_ns);
	put_char(out, ':');
	if (reading->metric->kind == METRIC_COUNTER)
		put_u64(out, (uint64_t)series_signed_total(reading));
	else
		put_real(out, reading->value);
	put_char(out, '\n');
}

static void put_graphite(struct buffer *out, const struct page *page, const struct series *series,
			 const struct reading *reading)
{
	if (isnan(reading->value))
		return;
	if (page->prefix)
		put(out, page->prefix);
	put_host(out, page->host, ".\"\\:,/();");
	put_identifier(out, '.', series, reading->metric);
	put_char(out, ' ');
	put_real(out, reading->value);
	put_char(out, ' ');
	put_u64(out, reading->time_ns / SECOND_NS);
	put_char(out, '\n');
}

void write_putval(struct buffer *out, const struct page *page)
{
	write_lines(out, page, put_putval);
}

void write_graphite(struct buffer *out, const struct page *page)
{
	write_lines(out, page, put_graphite);
}
