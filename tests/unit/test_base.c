#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/hash.h"
#include "base/ident.h"
#include "base/text.h"
#include "base/vec.h"
#include "escape.h"
#include "map.h"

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

TEST(reals_are_written_plainly)
{
	static const struct {
		double value;
		const char *text;
	} cases[] = { { 0, "0" },
		      { 1250.5, "1250.5" },
		      { 0.000012, "0.000012" },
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

TEST(only_valid_utf8_passes)
{
	static const char *const bad[] = { "\x80",	   "\xc0\xaf",	       "\xe2\x82",
					   "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff" };
	uint32_t c;

	assert_int_equal(text_utf8("\xe2\x82\xac", &c), 3);
	assert_int_equal(c, 0x20ac);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(text_utf8(bad[i], &c), 0);
}

TEST(names_sort_naturally)
{
	static const char *const names[] = { "",	"efa_0",   "mlx5_2",
					     "mlx5_2a", "mlx5_10", "mlx5_bond_0" };

	for (size_t i = 0; i < LENGTH(names); i++)
		for (size_t j = 0; j < LENGTH(names); j++)
			assert_int_equal(ORDER(strverscmp(names[i], names[j]), 0), ORDER(i, j));
}

TEST(an_arena_keeps_its_texts_as_it_grows)
{
	struct arena arena = { 0 };
	const char *texts[2000];
	char text[NUMBER_SIZE];

	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < LENGTH(texts); i++) {
			text_put_u64(text, i);
			texts[i] = arena_text(&arena, text);
		}
		for (size_t i = 0; i < LENGTH(texts); i++) {
			text_put_u64(text, i);
			assert_string_equal(texts[i], text);
		}
		arena_reset(&arena);
	}
	arena_free(&arena);
}

TEST(what_keeps_failing_is_tried_ever_more_rarely)
{
	static const unsigned expected[] = { 1, 2, 3, 5, 9, 17, 33, 65, 129, 257, 385 };
	struct backoff backoff = { 0 }, short_of_files = { 0 };
	size_t tries = 0;

	for (unsigned poll = 1; poll <= 400; poll++) {
		assert_true(backoff_due(&short_of_files));
		backoff_record(&short_of_files, -EMFILE);
		if (backoff_due(&backoff)) {
			assert_int_equal(poll, expected[tries++]);
			backoff_record(&backoff, -EINVAL);
		}
	}
	assert_int_equal(tries, LENGTH(expected));
}

TEST(ticks_neither_drift_nor_catch_up)
{
	assert_int_equal(next_tick_ns(100, 10, 103), 110);
	assert_int_equal(next_tick_ns(100, 10, 110), 120);
	assert_int_equal(next_tick_ns(100, 10, 957), 960);
}

/* These are in users' stores, so they must be the same on every machine and in every release. */
TEST(identifiers_are_stable)
{
	char ident[IDENT_SIZE];

	ident_make(ident, "mlx5_0");
	assert_string_equal(ident, "mlx5_0");
	ident_make(ident, "SwLinkUp,32");
	assert_string_equal(ident, "SwLinkUp_32_b58ed4568e");
	ident_make(ident, "");
	assert_string_equal(ident, "_e2d7e78dd7");
	ident_make_pair(ident, "0f0e0d0c-0b0a-4908-8706-050403020100", "mlx5_0");
	assert_string_equal(ident, "0f0e0d0c-0b0a-4908-8706-050403020100-mlx5_0");
}

static void random_name(uint64_t *seed, char name[128])
{
	static const char alphabet[] = "aA_-. /\n\xff";
	size_t length = random_below(seed, 4) ? 0 : 50 + random_below(seed, 20);

	memset(name, 'x', length);
	for (uint32_t more = random_below(seed, 7); more; more--)
		name[length++] = alphabet[random_below(seed, sizeof(alphabet) - 1)];
	name[length] = '\0';
	/* A name that poses as the identifier of another. */
	if (!random_below(seed, 8)) {
		char ident[IDENT_SIZE];

		ident_make(ident, name);
		text_copy(name, 128, ident);
	}
}

static void assert_valid_and_new(struct map *seen, const char *ident, uint64_t original)
{
	uint64_t before = map_get(seen, hash_text(ident));

	assert_in_range(strlen(ident), 1, 63);
	assert_int_equal(
		strspn(ident, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"),
		strlen(ident));
	assert_true(!before || before == original);
	map_put(seen, hash_text(ident), original);
}

TEST(identifiers_are_valid_and_distinct)
{
	struct map singles = { 0 }, pairs = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 40000; i++) {
		char first[128], second[128], ident[IDENT_SIZE];

		random_name(&seed, first);
		random_name(&seed, second);
		ident_make(ident, first);
		assert_valid_and_new(&singles, ident, hash_text(first));
		ident_make_pair(ident, first, second);
		assert_valid_and_new(&pairs, ident,
				     hash_mix(hash_mix(0, hash_text(first)), hash_text(second)));
	}
	map_free(&singles);
	map_free(&pairs);
}

GROUP(CASE(numbers_are_read_whole_or_not_at_all), CASE(reals_are_written_plainly),
      CASE(only_valid_utf8_passes), CASE(names_sort_naturally),
      CASE(an_arena_keeps_its_texts_as_it_grows),
      CASE(what_keeps_failing_is_tried_ever_more_rarely), CASE(ticks_neither_drift_nor_catch_up),
      CASE(identifiers_are_stable), CASE(identifiers_are_valid_and_distinct))
