/* The manual's tables against the code's. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "base/vec.h"
#include "kernel/file.h"
#include "tables/aliases.h"
#include "tables/netdev_aliases.h"
#include "unit.h"

static char page[65536];

static void open_page(const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/docs/%s", getenv("srcdir") ? getenv("srcdir") : ".", name);
	assert_true(file_read(AT_FDCWD, path, page, sizeof(page)) > 0);
}

static size_t count_of(const char *text)
{
	size_t count = 0;

	for (const char *at = page; (at = strstr(at, text)); at++)
		count++;
	return count;
}

/* Does @text stand after @opening, and before the next @closing? */
static void assert_within(const char *opening, const char *closing, const char *text)
{
	const char *begin = strstr(page, opening);
	const char *found = begin ? strstr(begin, text) : NULL;
	const char *end = begin ? strstr(begin + 1, closing) : NULL;

	if (!found || (end && found > end))
		fail_msg("the page lacks \"%s\" under \"%s\"", text, opening);
}

TEST(the_metrics_page_lists_each_metric_and_no_other)
{
	static const char *const headings[] = {
		[SCOPE_COMMON] = "\n## Common", [SCOPE_NETDEV] = "\n## Pause",
		[SCOPE_PORT] = "\n## Port",	[SCOPE_DEVICE] = "\n## Device",
		[SCOPE_GROUP] = "\n## Process", [SCOPE_GPU] = "\n## GPU",
		[SCOPE_HOST] = "\n## Host",	[SCOPE_HUGEPAGES] = "\n## Huge",
	};
	size_t rows = 0;

	open_page("metrics.md");
	for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
		const char *priority = strstr(metric->name, "_prio");
		char row[128];

		snprintf(row, sizeof(row), "| `%.*s%s` | %s |%s|",
			 (int)metric->name_length - !!priority, metric->name, priority ? "N" : "",
			 metric->kind == METRIC_COUNTER ? "counter" : "gauge",
			 metric->flags & LEAN ? " yes " : " ");
		assert_within(headings[metric->scope], "\n## ", row);
		rows += !priority || priority[5] == '0';
	}
	assert_int_equal(count_of("` | counter |") + count_of("` | gauge |"), rows);
}

TEST(the_vendor_table_lists_each_alias_and_no_other)
{
	open_page("vendors.md");
	for (const struct alias *row = aliases; row < aliases + alias_count; row++) {
		char opening[64], formula[256];
		char *end = stpcpy(stpcpy(stpcpy(formula, "`"), metrics[row->common].name), " = ");

		for (size_t i = 0; i < ALIAS_TERMS && row->terms[i]; i++)
			end = stpcpy(stpcpy(end, i ? " + " : ""), row->terms[i]);
		stpcpy(end, row->scale == 4 ? " x 4`" : "`");
		snprintf(opening, sizeof(opening), "\n| %s |", row->drivers);
		assert_within(opening, "\n", formula);
	}
	assert_int_equal(count_of(" = "), alias_count);
}

TEST(the_vendor_page_lists_each_statistic_of_a_netdev)
{
	open_page("vendors.md");
	for (size_t i = 0; i < netdev_alias_count; i++) {
		const struct netdev_alias *row = &netdev_aliases[i];
		char opening[128];

		snprintf(opening, sizeof(opening), "\n| %s | `%s` |", row->drivers, row->metric);
		assert_within(opening, "\n", row->statistic);
	}
}

TEST(the_limits_page_gives_the_limits)
{
	static const struct {
		const char *row;
		uint64_t limit;
	} limits[] = {
		{ "\n| Devices", LIMIT_DEVICES },
		{ "\n| Ports", LIMIT_PORTS },
		{ "\n| Counters", LIMIT_COUNTERS },
		{ "\n| Different", LIMIT_NAMES },
		{ "\n| QPs,", LIMIT_OBJECTS },
		{ "\n| QPs listed", LIMIT_LISTED_QPS },
		{ "\n| Counter sets", LIMIT_COUNTER_SETS },
		{ "\n| Processes", LIMIT_PROCESSES },
		{ "\n| GPUs", LIMIT_GPUS },
		{ "\n| Patterns", LIMIT_PATTERNS },
		{ "\n| Speeds", LIMIT_EXPECTATIONS },
		{ "\n| Absent adapters", LIMIT_ABSENT_ADAPTERS },
		{ "\n| Faults", LIMIT_FAULTS },
		{ "\n| A command line", CMDLINE_SIZE - 1 },
		{ "\n| A pattern", PATTERN_SIZE - 1 },
		{ "\n| A counter's name", COUNTER_NAME_SIZE - 1 },
	};

	open_page("limits.md");
	for (size_t i = 0; i < LENGTH(limits); i++) {
		char cell[NUMBER_SIZE + 4] = "| ";

		stpcpy(cell + 2 + text_put_u64(cell + 2, limits[i].limit), " ");
		assert_within(limits[i].row, "\n", cell);
	}
}

GROUP(CASE(the_metrics_page_lists_each_metric_and_no_other),
      CASE(the_vendor_table_lists_each_alias_and_no_other),
      CASE(the_vendor_page_lists_each_statistic_of_a_netdev),
      CASE(the_limits_page_gives_the_limits))
