/* Rates and the totals that stores get: by rates_apply() alone, then through derive(). */
#include "collect/device/identity.h"
#include "polls.h"

#define SERIES 7
#define TERA UINT64_C(1000000000000)

static const struct counted_on first = { 1, 100 }, first_again = { 3, 100 }, second = { 2, 200 };
static struct rates rates;
static uint64_t time_ns;

/* One poll, two seconds after the last. */
static struct reading apply(struct counted_on source, struct reading reading)
{
	reading.metric = reading.metric ? reading.metric : &metrics[TX_BYTES];
	reading.value = NAN;
	reading.time_ns = time_ns += 2 * SECOND_NS;
	assert_int_equal(rates_apply(&rates, SERIES, source, &reading, 1), 0);
	rates_end_poll(&rates);
	return reading;
}

static double rate_after(struct counted_on source, uint64_t total)
{
	return apply(source, (struct reading){ .total = total }).value;
}

static uint64_t stored_after(struct counted_on source, uint64_t origin, uint64_t total)
{
	struct reading reading =
		apply(source, (struct reading){ .total = total, .origin = origin });

	return series_total(&reading);
}

TEST(a_fall_or_a_gap_costs_one_rate)
{
	assert_value(rate_after(first, 100), NAN);
	assert_value(rate_after(first, 300), 100);
	assert_value(rate_after(first, 300), 0);
	assert_value(rate_after(first, 5), NAN);
	assert_value(rate_after(first, 25), 10);
	/* The port is read, but not this counter. */
	apply(first, (struct reading){ .metric = &metrics[RX_BYTES] });
	assert_value(rate_after(first, 9000), NAN);
	assert_value(rate_after(first, 9002), 1);
	rates_free(&rates);
}

TEST(after_polls_without_the_port_the_rate_covers_the_whole_time)
{
	rate_after(first, 0);
	for (int poll = 0; poll < 4; poll++) {
		time_ns += 2 * SECOND_NS;
		rates_end_poll(&rates);
	}
	assert_value(rate_after(first, 1000), 100);
	rates_free(&rates);
}

TEST(a_reading_that_is_no_later_has_no_rate)
{
	rate_after(first, 0);
	time_ns -= 2 * SECOND_NS;
	assert_value(rate_after(first, 1000), NAN);
	rates_free(&rates);
}

TEST(counters_are_matched_in_any_order_and_gauges_are_left_alone)
{
	struct reading before[] = { { &metrics[TX_BYTES], NAN, 10, .time_ns = SECOND_NS },
				    { &metrics[PORT_STATE], 4, 4, .time_ns = SECOND_NS },
				    { &metrics[RX_BYTES], NAN, 20, .time_ns = SECOND_NS } };
	struct reading after[] = { { &metrics[RX_BYTES], NAN, 25, .time_ns = 2 * SECOND_NS },
				   { &metrics[TX_PKTS], NAN, 99, .time_ns = 2 * SECOND_NS },
				   { &metrics[PORT_STATE], 5, 5, .time_ns = 2 * SECOND_NS },
				   { &metrics[TX_BYTES], NAN, 16, .time_ns = 3 * SECOND_NS } };

	assert_int_equal(rates_apply(&rates, SERIES, first, before, LENGTH(before)), 0);
	assert_int_equal(rates_apply(&rates, SERIES, first, after, LENGTH(after)), 0);
	assert_value(after[0].value, 5);
	assert_value(after[1].value, NAN);
	assert_value(after[2].value, 5);
	assert_value(after[3].value, 3);
	rates_free(&rates);
}

TEST(a_name_that_passes_to_another_adapter_makes_no_jump)
{
	rate_after(first, 1000);

	struct reading reading = apply(second, (struct reading){ .total = TERA });

	assert_value(reading.value, NAN);
	assert_int_equal(reading.total, TERA);
	assert_int_equal(series_total(&reading), 1000);
	assert_value(rate_after(second, TERA + 40), 20);
	assert_int_equal(stored_after(second, 0, TERA + 50), 1050);
	assert_int_equal(stored_after(first, 0, 2000), 1050);
	assert_int_equal(stored_after(first, 0, 2007), 1057);
	rates_free(&rates);
}

TEST(adapters_without_an_identity_are_not_taken_for_one)
{
	stored_after((struct counted_on){ 1, 0 }, 0, 1000);
	assert_int_equal(stored_after((struct counted_on){ 2, 0 }, 0, TERA), 1000);
	rates_free(&rates);
}

TEST(an_adapter_that_registers_again_keeps_its_own_total)
{
	rate_after(first, 1000);

	struct reading reading = apply(first_again, (struct reading){ .total = 1500 });

	assert_value(reading.value, NAN);
	assert_int_equal(series_total(&reading), 1500);
	assert_int_equal(stored_after(first, 0, 3), 3);
	rates_free(&rates);
}

TEST(a_total_goes_on_when_its_origin_changes)
{
	apply(first, (struct reading){ .total = 50, .origin = 1 });

	struct reading reading = apply(first, (struct reading){ .total = TERA, .origin = 2 });

	assert_value(reading.value, NAN);
	assert_int_equal(reading.total, 50);
	reading = apply(first, (struct reading){ .total = TERA + 8, .origin = 2 });
	assert_value(reading.value, 4);
	assert_int_equal(reading.total, 58);
	rates_free(&rates);
}

/* A renamed device has a new series, but the health rules go on comparing its totals. */
TEST(totals_with_different_offsets_have_different_origins)
{
	struct reading joined = { .total = TERA, .origin = 2 };

	apply(first, (struct reading){ .total = 50, .origin = 1 });

	struct reading before = apply(first, joined);

	rates_free(&rates);

	struct reading after = apply(first, joined);

	assert_true(after.total != before.total && after.origin != before.origin);
	rates_free(&rates);
}

/* Prometheus takes all that a total has after a fall for a rise. */
TEST(after_a_reset_a_total_holds_only_what_was_counted_since)
{
	stored_after(first, 0, TERA);
	assert_int_equal(stored_after(second, 0, 500), TERA);
	assert_int_equal(stored_after(second, 0, 7), 7);
	assert_int_equal(stored_after(second, 1, 3), 7);
	assert_int_equal(stored_after(second, 1, 2), 2);
	rates_free(&rates);
}

TEST(a_step_back_does_not_undo_what_hid_a_jump)
{
	stored_after(first, 0, 1000);
	stored_after(second, 0, TERA);
	assert_int_equal(stored_after(second, 0, TERA - 1), 1000);
	assert_int_equal(stored_after(second, 0, TERA + 9), 1010);
	rates_free(&rates);

	stored_after(first, 1, 1000);
	stored_after(first, 2, TERA);
	assert_int_equal(apply(first, (struct reading){ .total = TERA - 1, .origin = 2 }).total,
			 1000);
	assert_int_equal(stored_after(first, 2, TERA + 9), 1010);
	rates_free(&rates);
}

TEST(series_that_have_ended_do_not_pile_up)
{
	for (uint64_t poll = 0; poll < 2000; poll++) {
		struct reading passing = { &metrics[TX_BYTES], .value = NAN };

		assert_int_equal(rates_apply(&rates, 100 + poll, second, &passing, 1), 0);
		assert_value(rate_after(first, 2 * poll), poll ? 1 : NAN);
		assert_in_range(rates.series.count, 1, 200);
	}
	rates_free(&rates);
}

/* An adapter that has sent 1 GB/s since @start, and is read this long into the poll. */
static void read_adapter(uint64_t key, const char *name, uint64_t start, int64_t delay_ms)
{
	uint64_t read_ns = this_poll.began_ns + (uint64_t)delay_ms * MS_NS;

	poll_device(key, name);

	struct batch *identity = poll_batch(&identity_collector, key);

	entity_add_text(batch_entity(identity, ENTITY_DEVICE), "pci",
			key == 1 ? "0000:1a:00.0" : "0000:1b:00.0");
	poll_count(poll_port(key), TX_BYTES, start + read_ns)->time_ns = read_ns;
}

/* The rate that a store takes from totals and times. */
static double stored_rate(const char *device, struct reading *last)
{
	struct reading before = *last;

	*last = *derived_reading(device, "1", TX_BYTES);
	return before.metric ? (double)(series_total(last) - series_total(&before)) /
				       ns_to_seconds(last->time_ns - before.time_ns)
			     : NAN;
}

TEST(stores_get_true_rates_beside_an_adapter_of_any_delay)
{
	/* A negative delay is a reading that waited for a thread, and comes a report late. */
	static const int64_t delays_ms[] = { 0, 350, 350, 0, 9, -9, 11, 480, -400, -20, 0 };
	struct reading prompt = { 0 }, slow = { 0 };

	polls_open(NO_LINES, false);
	for (size_t i = 0; i < LENGTH(delays_ms); i++) {
		read_adapter(1, "prompt", 0, 0);
		read_adapter(2, "slow", 0, delays_ms[i]);
		poll_derive();

		double prompt_rate = stored_rate("prompt", &prompt),
		       slow_rate = stored_rate("slow", &slow);

		assert_value(prompt_rate, i ? 1e9 : NAN);
		assert_true(!i || fabs(slow_rate - 1e9) < 0.03e9);
		assert_value(slow.value, i ? 1e9 : NAN);
	}
	polls_close();
}

TEST(two_adapters_that_swap_their_names_make_no_spike)
{
	struct reading a = { 0 }, b = { 0 };

	polls_open(NO_LINES, false);
	for (int poll = 0; poll < 6; poll++) {
		bool is_swapped = poll == 2 || poll == 3;
		double expected = !poll ? NAN : poll % 2 ? 1e9 : 0;

		read_adapter(1, is_swapped ? "b" : "a", 0, 0);
		read_adapter(2, is_swapped ? "a" : "b", 200 * TERA, 0);
		poll_derive();
		assert_value(stored_rate("a", &a), expected);
		assert_value(stored_rate("b", &b), expected);
		assert_value(a.value, poll % 2 ? 1e9 : NAN);
	}
	polls_close();
}

GROUP(CASE(a_fall_or_a_gap_costs_one_rate),
      CASE(after_polls_without_the_port_the_rate_covers_the_whole_time),
      CASE(a_reading_that_is_no_later_has_no_rate),
      CASE(counters_are_matched_in_any_order_and_gauges_are_left_alone),
      CASE(a_name_that_passes_to_another_adapter_makes_no_jump),
      CASE(adapters_without_an_identity_are_not_taken_for_one),
      CASE(an_adapter_that_registers_again_keeps_its_own_total),
      CASE(a_total_goes_on_when_its_origin_changes),
      CASE(totals_with_different_offsets_have_different_origins),
      CASE(after_a_reset_a_total_holds_only_what_was_counted_since),
      CASE(a_step_back_does_not_undo_what_hid_a_jump), CASE(series_that_have_ended_do_not_pile_up),
      CASE(stores_get_true_rates_beside_an_adapter_of_any_delay),
      CASE(two_adapters_that_swap_their_names_make_no_spike))
