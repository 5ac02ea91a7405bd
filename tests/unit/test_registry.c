#include "base/hash.h"
#include "collect/port/ports.h"
#include "unit.h"

TEST(no_two_collectors_share_a_key)
{
	for (const struct collector *const *one = collectors; *one; one++)
		for (const struct collector *const *other = one + 1; *other; other++)
			assert_true(collector_key(*one) != collector_key(*other));
}

/*
 * In --since files of format 1, a stuck run's key holds the hash of what its collector was called.
 */
TEST(keys_are_those_of_files_that_exist)
{
	assert_true(collector_key(&ports_collector) == hash_text("its ports"));
	assert_true(collector_key(&discovery_collector) == hash_text("the list of devices"));
}

GROUP(CASE(no_two_collectors_share_a_key), CASE(keys_are_those_of_files_that_exist))
