/* When a device is dumped, at an interval of a second and a QP interval of ten minutes. */
#include "base/clock.h"
#include "collect/res/dump_policy.h"
#include "unit.h"

static const struct config config = { .interval_ns = SECOND_NS, .qp_interval_ns = 600 * SECOND_NS };

/* A device, and what its dumps are like. */
struct dumped {
	struct dump_history history;
	uint64_t now_ns, fingerprint, cost_ns;
	bool fails;
};

/* Polls until a dump is due, makes it, and returns the number of polls. */
static uint64_t polls_until_dump(struct dumped *device)
{
	uint64_t polls = 0;

	do {
		device->now_ns += SECOND_NS;
		assert_in_range(++polls, 1, 10000);
	} while (!dump_decide(&device->history, &config,
			      (struct dump_signs){ .fingerprint = device->fingerprint },
			      device->now_ns)
			  .is_due);
	dump_record(&device->history, &config, device->fingerprint, device->now_ns,
		    device->now_ns + device->cost_ns, device->fails);
	device->now_ns += device->cost_ns / SECOND_NS * SECOND_NS;
	return polls;
}

TEST(a_change_costs_two_dumps_and_calm_one_a_qp_interval)
{
	struct dumped device = { .cost_ns = MS_NS };

	for (int changes = 0; changes < 3; changes++, device.fingerprint++) {
		assert_int_equal(polls_until_dump(&device), 1);
		assert_int_equal(polls_until_dump(&device), 1);
		assert_int_equal(polls_until_dump(&device), 600);
		assert_int_equal(polls_until_dump(&device), 600);
	}
}

TEST(a_poll_that_comes_a_moment_early_does_not_add_an_interval)
{
	struct dumped device = { 0 };

	polls_until_dump(&device);
	polls_until_dump(&device);
	device.now_ns -= MS_NS;
	assert_int_equal(polls_until_dump(&device), 600);
}

TEST(under_constant_change_dumps_take_nearly_but_no_more_than_a_twentieth_of_the_time)
{
	static const uint64_t costs_ms[] = { 30, 50, 51, 99, 700, 10000, 120000 };

	for (size_t i = 0; i < LENGTH(costs_ms); i++) {
		struct dumped device = { .cost_ns = costs_ms[i] * MS_NS };

		polls_until_dump(&device);

		uint64_t first_ns = device.now_ns;

		for (int dumps = 0; dumps < 10; dumps++) {
			device.fingerprint++;
			polls_until_dump(&device);
		}
		assert_in_range((device.now_ns - first_ns) / (10 * device.cost_ns), 20, 40);
	}
}

TEST(a_dump_that_hung_for_a_day_stops_them_for_an_hour)
{
	struct dumped device = { .cost_ns = 86400 * SECOND_NS };

	polls_until_dump(&device);
	assert_int_equal(polls_until_dump(&device), 3600);
}

TEST(failed_dumps_are_tried_ever_more_rarely_until_one_succeeds)
{
	static const uint64_t expected[] = { 1, 1, 2, 4, 8, 16, 32, 64, 128, 128, 128 };
	struct dumped device = { .fails = true };

	for (size_t i = 0; i < LENGTH(expected); i++)
		assert_int_equal(polls_until_dump(&device), expected[i]);
	device.fails = false;
	assert_int_equal(polls_until_dump(&device), 128);
	device.fails = true;
	assert_int_equal(polls_until_dump(&device), 600);
	assert_int_equal(polls_until_dump(&device), 1);
}

TEST(a_listing_of_qps_is_never_throttled)
{
	struct dumped device = { .cost_ns = 500 * MS_NS };
	struct config listing = config;

	listing.list_qps = true;
	polls_until_dump(&device);
	assert_false(dump_decide(&device.history, &config, (struct dump_signs){ 0 }, 2 * SECOND_NS)
			     .is_due);
	assert_true(dump_decide(&device.history, &listing, (struct dump_signs){ 0 }, 2 * SECOND_NS)
			    .is_due);
}

/* The part of an hour of polls that is spent in dumps of 10 s, for which the ports keep asking. */
static double part_spent_dumping(struct dump_signs signs)
{
	struct dump_history history = { 0 };
	uint64_t dumps = 0;

	for (uint64_t now_ns = SECOND_NS; now_ns < 3600 * SECOND_NS; now_ns += SECOND_NS) {
		if (!dump_decide(&history, &config, signs, now_ns).is_due)
			continue;
		dump_record(&history, &config, 0, now_ns, now_ns + 10 * SECOND_NS, false);
		now_ns += 10 * SECOND_NS;
		dumps++;
	}
	return (double)dumps * 10 / 3600;
}

TEST(dumps_for_packets_and_for_retries_keep_to_the_budget)
{
	assert_in_range(1000 * part_spent_dumping((struct dump_signs){ 0 }), 15, 20);
	assert_in_range(1000 * part_spent_dumping((struct dump_signs){ .has_moved_packets = true }),
			40, 50);
	assert_in_range(1000 * part_spent_dumping((struct dump_signs){ .has_new_storm = true }), 40,
			55);
}

TEST(exceeded_retries_cut_a_pause_short_once)
{
	const struct dump_signs retries = { .has_new_storm = true },
				packets = { .has_moved_packets = true };
	struct dump_history history = { 0 };

	dump_record(&history, &config, 0, SECOND_NS, 11 * SECOND_NS, false);
	assert_false(dump_decide(&history, &config, packets, 12 * SECOND_NS).is_due);
	assert_true(dump_decide(&history, &config, retries, 12 * SECOND_NS).is_due);
	dump_record(&history, &config, 0, 12 * SECOND_NS, 22 * SECOND_NS, false);
	assert_false(dump_decide(&history, &config, retries, 100 * SECOND_NS).is_due);
}

GROUP(CASE(dumps_for_packets_and_for_retries_keep_to_the_budget),
      CASE(exceeded_retries_cut_a_pause_short_once),
      CASE(a_change_costs_two_dumps_and_calm_one_a_qp_interval),
      CASE(a_poll_that_comes_a_moment_early_does_not_add_an_interval),
      CASE(under_constant_change_dumps_take_nearly_but_no_more_than_a_twentieth_of_the_time),
      CASE(a_dump_that_hung_for_a_day_stops_them_for_an_hour),
      CASE(failed_dumps_are_tried_ever_more_rarely_until_one_succeeds),
      CASE(a_listing_of_qps_is_never_throttled))
