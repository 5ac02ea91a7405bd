#include "map.h"

TEST(it_keeps_what_it_was_given_as_it_grows)
{
	struct map map = { 0 };

	assert_null(table_find(&map.entries, 0));
	for (uint64_t key = 0; key < 5000; key++)
		map_put(&map, key << 32, key + 1);
	map_put(&map, 0, 77);
	assert_int_equal(map.entries.count, 5000);
	assert_int_equal(map_get(&map, 0), 77);
	for (uint64_t key = 1; key < 5000; key++) {
		assert_int_equal(map_get(&map, key << 32), key + 1);
		assert_int_equal(map.entries.at[key].key, key << 32);
		assert_null(table_find(&map.entries, key));
	}
	map_free(&map);
	assert_null(table_find(&map.entries, 0));
}

TEST(dropping_keeps_the_order_and_a_key_that_returns_starts_from_zero)
{
	struct map map = { 0 };

	for (uint64_t key = 0; key < 1000; key++)
		map_put(&map, key, key + 1);
	table_drop(&map.entries, entry, entry->key % 2 == 0);
	assert_int_equal(map.entries.count, 500);
	for (uint64_t key = 0; key < 1000; key++)
		assert_ptr_equal(table_find(&map.entries, key),
				 key % 2 ? &map.entries.at[key / 2] : NULL);
	assert_int_equal(table_get(&map.entries, 2)->value, 0);

	table_drop(&map.entries, entry, entry->key < 1000);
	assert_int_equal(map.entries.count, 0);
	assert_int_equal(table_get(&map.entries, 1)->value, 0);
	map_free(&map);
}

static int by_value(const void *a, const void *b)
{
	return ORDER(((const struct map_entry *)a)->value, ((const struct map_entry *)b)->value);
}

TEST(it_agrees_with_a_plain_array_whatever_is_done_to_it)
{
	uint64_t expected[300] = { 0 }, seed = 1;
	struct map map = { 0 };

	table_sort(&map.entries, by_value);
	for (int step = 0; step < 3000; step++) {
		uint64_t key = random_below(&seed, LENGTH(expected));
		uint64_t divisor = 1 + random_below(&seed, 9);

		if (step % 100 == 50) {
			table_sort(&map.entries, by_value);
		} else if (step % 100 == 99) {
			table_drop(&map.entries, entry, entry->key % divisor == 0);
			for (key = 0; key < LENGTH(expected); key += divisor)
				expected[key] = 0;
		} else {
			expected[key] = 1 + random_below(&seed, 1000);
			map_put(&map, key, expected[key]);
		}
		for (key = 0; key < LENGTH(expected); key++)
			assert_int_equal(map_get(&map, key), expected[key]);
	}
	map_free(&map);
}

GROUP(CASE(it_keeps_what_it_was_given_as_it_grows),
      CASE(dropping_keeps_the_order_and_a_key_that_returns_starts_from_zero),
      CASE(it_agrees_with_a_plain_array_whatever_is_done_to_it))
