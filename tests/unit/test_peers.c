#include "base/vec.h"
#include "derive/health/peers.h"
#include "unit.h"

#define COMPARE(...)                                                                               \
	peers_compare((uint64_t[]){ __VA_ARGS__ }, LENGTH(((uint64_t[]){ __VA_ARGS__ })))

TEST(most_agree_on_the_usual_value)
{
	struct peers peers = COMPARE(200, 400, 200, 800, 200);

	assert_true(peers_agree(&peers));
	assert_int_equal(peers.usual, 200);
	assert_int_equal(peers.with_usual, 3);
	assert_int_equal(peers.median, 200);
	assert_int_equal(peers.highest, 800);
}

TEST(neither_half_nor_a_pair_is_a_majority)
{
	struct peers halves = COMPARE(400, 200, 400, 200), pair = COMPARE(400, 400);
	struct peers none = peers_compare(NULL, 0);

	assert_int_equal(halves.usual, 400);
	assert_false(peers_agree(&halves));
	assert_false(peers_agree(&pair));
	assert_false(peers_agree(&none));
}

GROUP(CASE(most_agree_on_the_usual_value), CASE(neither_half_nor_a_pair_is_a_majority))
