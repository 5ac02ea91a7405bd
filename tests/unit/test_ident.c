#include <string.h>

#include "base/hash.h"
#include "base/ident.h"
#include "base/text.h"
#include "map.h"
#include "unit.h"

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

GROUP(CASE(identifiers_are_stable), CASE(identifiers_are_valid_and_distinct))
