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

GROUP(CASE(the_vendor_page_lists_each_statistic_of_a_netdev))
