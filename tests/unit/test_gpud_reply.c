#include <string.h>

#include "base/vec.h"
#include "kernel/gpud_reply.h"
#include "unit.h"

TEST(gpu_types)
{
	static const char *const bad[] = { "",	       "-1",	    "65",
					   "1",	       "1@a b",	    "1@a b 3@c d 3",
					   "1@a b 3x", "1@a \x1b 3" };
	struct gpud_types types = { 0 };

	assert_int_equal(
		gpud_parse_types("2@00000000:1A:00.0 H100 3@00000000:1B:00.0 A_100 1", &types), 0);
	assert_int_equal(types.count, 2);
	assert_string_equal(types.at[1].bus_id, "00000000:1B:00.0");
	assert_string_equal(types.at[1].name, "A_100");
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(gpud_parse_types(bad[i], &types), -EBADMSG);
	vec_free(&types);
}

#define GPU "@50 -1 800 400 2 100 -1 800"

TEST(gpu_uses_in_both_versions)
{
	static const char *const bad[] = {
		"",
		GPU GPU,
		"#A 1 C 1 1 1 1 1" GPU,
		GPU "#X 1 C 1 1 1 1 1",
		GPU "#A 0 C 1 1 1 1 1",
		GPU "#A 1 C 1 1",
		"@101 1 1 1 1 1 1 1",
		"@-2 1 1 1 1 1 1 1",
	};
	struct gpud_uses uses = { 0 };

	assert_int_equal(gpud_parse_uses(GPU "#A 100 40 10 1234 64 128 2" GPU, 1, 2, &uses), 0);
	assert_int_equal(uses.count, 3);
	assert_true(uses.at[0].busy_percent == 50 && uses.at[0].memory_busy_percent == -1);
	assert_true(uses.at[0].total_kib == 800 && uses.at[0].used_kib == 400);
	assert_true(uses.at[1].pid == 100 && uses.at[1].busy_percent == 40 &&
		    uses.at[1].used_kib == 64);
	assert_true(uses.at[2].gpu == 1 && uses.at[2].pid == 0);

	assert_int_equal(
		gpud_parse_uses(GPU "#E 200 C 1 1 1 1 1#A 100 C 79 19 64 128 2", 2, 1, &uses), 0);
	assert_int_equal(uses.count, 2);
	assert_true(uses.at[1].pid == 100 && uses.at[1].busy_sum == 79 && uses.at[1].samples == 2);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(gpud_parse_uses(bad[i], 2, 1, &uses), -EBADMSG);
	vec_free(&uses);
}

GROUP(CASE(gpu_types), CASE(gpu_uses_in_both_versions))
