#include "manual_page.h"
#include "tables/metrics.h"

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
		const char *priority = strstr(metric->name, "pause_prio");
		char row[128];

		if (metric->flags & INTERNAL)
			continue;
		snprintf(row, sizeof(row), "| `%.*s%s` | %s |%s|",
			 (int)metric->name_length - !!priority, metric->name, priority ? "N" : "",
			 metric->kind == METRIC_COUNTER ? "counter" : "gauge",
			 metric->flags & LEAN ? " yes " : " ");
		assert_within(headings[metric->scope], "\n## ", row);
		rows += !priority || priority[strlen("pause_prio")] == '0';
	}
	assert_int_equal(count_of("` | counter |") + count_of("` | gauge |"), rows);
}

GROUP(CASE(the_metrics_page_lists_each_metric_and_no_other))
