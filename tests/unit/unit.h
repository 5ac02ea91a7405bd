/* What every file of unit tests needs. Each has one function that runs its group. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE cmocka_unit_test
#define GROUP(name, ...)                                                                           \
	int test_##name(void)                                                                      \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
                                                                                                   \
		return cmocka_run_group_tests_name(#name, tests, NULL, NULL);                      \
	}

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

int test_base(void);
int test_counters(void);
int test_docs(void);
int test_dump_policy(void);
int test_entities(void);
int test_escape(void);
int test_events(void);
int test_faults(void);
int test_groups(void);
int test_health(void);
int test_indexed_table(void);
int test_memlock(void);
int test_netlink(void);
int test_options(void);
int test_owners(void);
int test_packets(void);
int test_parsers(void);
int test_pool(void);
int test_psn(void);
int test_rates(void);
int test_retries(void);
int test_ring(void);
int test_schedulers(void);
int test_shared_bytes(void);
int test_system(void);
int test_table(void);
int test_trace(void);
int test_traffic(void);
