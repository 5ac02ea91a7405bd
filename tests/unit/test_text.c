#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"
#include "unit.h"

TEST(numbers_are_read_whole_or_not_at_all)
{
	static const char *const bad[] = {
		"", "\n", "-1", "1 2", "0x10", "1.5", "N/A (no PMA)\n", "18446744073709551616"
	};
	uint64_t value = 0;

	assert_true(text_to_u64("18446744073709551615\n", &value));
	assert_true(value == UINT64_MAX);
	assert_true(text_to_u64("010\r\n", &value));
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_false(text_to_u64(bad[i], &value));
	assert_int_equal(value, 10);
}

static void assert_written_as_by_printf(uint64_t value)
{
	char expected[NUMBER_SIZE], text[NUMBER_SIZE];
	int length = snprintf(expected, sizeof(expected), "%" PRIu64, value);

	assert_int_equal(text_put_u64(text, value), length);
	assert_string_equal(text, expected);
}

TEST(integers_of_every_length_are_written_as_by_printf)
{
	for (uint64_t value = 0; value < 10100; value++)
		assert_written_as_by_printf(value);
	for (uint64_t value = UINT64_MAX; value; value /= 10)
		assert_written_as_by_printf(value);
}

TEST(reals_are_written_plainly)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = { { 0, "0" },
		      { 1250.5, "1250.5" },
		      { 0.00012, "0.00012" },
		      { 0.000012, "1.2e-5" },
		      { 1e-12, "1e-12" },
		      { -2.5e-15, "-2.5e-15" },
		      { 0.9999999, "1" },
		      { -2.25, "-2.25" },
		      { 4e11, "400000000000" },
		      { 1e30, "18446744073709551615" } };
	char text[NUMBER_SIZE];

	for (size_t i = 0; i < LENGTH(cases); i++) {
		assert_int_equal(text_put_real(text, cases[i].value), strlen(cases[i].text));
		assert_string_equal(text, cases[i].text);
	}
}

GROUP(CASE(numbers_are_read_whole_or_not_at_all),
      CASE(integers_of_every_length_are_written_as_by_printf), CASE(reals_are_written_plainly))
