#include "manual_page.h"
#include "tables/aliases.h"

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

GROUP(CASE(the_vendor_table_lists_each_alias_and_no_other))
