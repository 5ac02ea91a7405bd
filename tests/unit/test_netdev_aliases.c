#include "manual_page.h"
#include "tables/netdev_aliases.h"

TEST(the_vendor_page_lists_each_statistic_of_a_netdev)
{
	open_page("vendors.md");
	for (size_t i = 0; i < netdev_alias_count; i++) {
		const struct netdev_alias *row = &netdev_aliases[i];
		char opening[128], metric[128];

		snprintf(opening, sizeof(opening), "\n| %s |", row->drivers);
		snprintf(metric, sizeof(metric), "`%s`: ", row->metric);

		const char *cell = strstr(strstr(strstr(page, "\n## The netdev"), opening), metric);
		const char *statistic = cell ? strstr(cell, row->statistic) : NULL;

		assert_true(statistic && statistic < cell + strcspn(cell, "<\n"));
	}
}

/* The first metric that an ethtool statistic adds to, or "". */
static const char *metric_of_statistic(const char *statistic)
{
	for (size_t row = 0; row < netdev_alias_count; row++) {
		const struct metric *metric =
			netdev_alias_match(&netdev_aliases[row], statistic, &(int){ 0 });

		if (metric)
			return metric->name;
	}
	return "";
}

TEST(pause_statistics_by_name)
{
	assert_string_equal(metric_of_statistic("rx_pause_ctrl_phy"), "rx_pause");
	assert_string_equal(metric_of_statistic("rx_prio3_pause"), "rx_pause_prio3");
	assert_string_equal(metric_of_statistic("tx_pfc_ena_frames_pri7"), "tx_pause_prio7");
	assert_string_equal(metric_of_statistic("tx_priority_0_xoff.nic"), "tx_pause");
	assert_string_equal(metric_of_statistic("rx_prio3_pause_duration"), "rx_paused_percent");
	assert_string_equal(metric_of_statistic("rx_prio3_pause_transition"), "");
	assert_string_equal(metric_of_statistic("rx_prio8_pause"), "");
}

GROUP(CASE(the_vendor_page_lists_each_statistic_of_a_netdev), CASE(pause_statistics_by_name))
