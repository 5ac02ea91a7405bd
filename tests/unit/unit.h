/* What every file of unit tests needs. Each is named for the source that it tests. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE cmocka_unit_test
/* The linker gathers each file's group in one section, which main() walks. */
#define GROUP(...)                                                                                 \
	static int run_group(void)                                                                 \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
                                                                                                   \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                   \
	}                                                                                          \
	static const struct unit_group this_group                                                  \
		__attribute__((used, section("unit_groups"))) = { __FILE__, run_group };

struct unit_group {
	const char *file;
	int (*run)(void);
};

/* Allows for rounding. NAN stands for a value that is absent, and equals only itself. */
#define assert_value(value, expected)                                                              \
	do {                                                                                       \
		double got_ = (value), wanted_ = (expected);                                       \
                                                                                                   \
		if (isnan(wanted_) ? !isnan(got_)                                                  \
				   : !(fabs(got_ - wanted_) <= 1e-6 * fabs(wanted_)))              \
			fail_msg("%s is %.9g, not %.9g", #value, got_, wanted_);                   \
	} while (0)

/* A number below @bound. The sequence follows from @seed alone, so a failure can be repeated. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)(*seed >> 33) % bound;
}
