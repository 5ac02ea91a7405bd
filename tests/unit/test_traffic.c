/* Whose a device's bytes are, and at what rate. test_traffic_random.c has random hosts. */
#include "polls.h"

/* A device that sends 1 GB/s while @is_busy, and is read this long into the poll. */
static void read_bytes(uint64_t device, bool is_busy, int64_t delay_ms)
{
	static struct {
		uint64_t total, time_ns;
	} last[3];
	uint64_t read_ns = this_poll.began_ns + (uint64_t)delay_ms * MS_NS;

	poll_device(device, device == 1 ? "a" : "b");
	last[device].total += is_busy && this_poll.number > 1 ? read_ns - last[device].time_ns : 0;
	last[device].time_ns = read_ns;
	poll_count(poll_port(device), TX_BYTES, last[device].total)->time_ns = read_ns;

	struct batch *batch = poll_result(&ports_collector, device)->batch;

	batch->started_ns = batch->finished_ns = read_ns;
}

static void open_with_jobs(void)
{
	polls_open(LINES("GroupBy", "job"), false);
	poll_process(PROCESS(10), "rank")->job = "1";
	poll_process(PROCESS(11), "helper")->job = "1";
	poll_process(PROCESS(20), "rank")->job = "2";
}

/* Ends a poll of the busy device 1 with these owners, and gives the rate of a job. */
#define rate_with(job, ...) (read_bytes(1, true, 0), poll_pds(1, __VA_ARGS__), rate_of(job))

static double rate_of(const char *job)
{
	poll_derive();
	return derived_value(job, NULL, GROUP_EXCLUSIVE_TX_BYTES);
}

TEST(a_job_alone_gets_all_while_its_helpers_come_and_go_and_no_dump_ends)
{
	open_with_jobs();
	poll_hang(&res_qps_collector, 1);
	assert_value(rate_with("1", PROCESS(10)), NAN);
	for (int i = 0; i < 3; i++) {
		assert_value(rate_with("1", PROCESS(10), PROCESS(11)), 1e9);
		assert_value(rate_with("1", OWNER_KERNEL, PROCESS(10)), 1e9);
	}
	assert_value(derived_value("1", "a", GROUP_EXCLUSIVE_TX_BYTES), 1e9);
	assert_int_equal(derived_reading("1", NULL, GROUP_EXCLUSIVE_TX_BYTES)->total,
			 6 * SECOND_NS);
	polls_close();
}

TEST(nobody_gets_the_bytes_of_a_shared_device)
{
	const owner_id others[] = { PROCESS(20), OWNER_UNKNOWN };

	for (size_t i = 0; i < LENGTH(others); i++) {
		open_with_jobs();
		rate_with("1", PROCESS(10));
		assert_value(rate_with("1", PROCESS(10), others[i]), 0);
		assert_value(rate_with("1", PROCESS(10), others[i]), 0);
		assert_value(derived_value("2", NULL, GROUP_EXCLUSIVE_TX_BYTES), i ? NAN : 0);
		assert_value(rate_with("1", PROCESS(10)), 0);
		assert_value(rate_with("1", PROCESS(10)), 1e9);
		polls_close();
	}
}

TEST(a_process_that_only_opens_the_device_takes_nothing_away)
{
	open_with_jobs();
	rate_with("1", PROCESS(10));
	read_bytes(1, true, 0);
	poll_pds(1, PROCESS(10));

	struct res_pds_batch *pds = (void *)poll_result(&res_pds_collector, 1)->batch;

	arena_add(&pds->batch.arena, &pds->context_owners, PROCESS(20));
	assert_value(rate_of("1"), 1e9);
	assert_null(derived(ENTITY_GROUP, "2", NULL));
	polls_close();
}

TEST(nobody_gets_bytes_while_the_owners_are_in_doubt)
{
	open_with_jobs();
	rate_with("1", PROCESS(10));
	/* The PDs have not come. */
	read_bytes(1, true, 0);
	assert_value(rate_of("1"), 0);
	assert_value(rate_with("1", PROCESS(10)), 0);
	assert_value(rate_with("1", PROCESS(10)), 1e9);
	/* A new owner has not been looked up yet. */
	poll_result(&process_collector, PROCESS(30))->is_pending = true;
	assert_value(rate_with("1", PROCESS(10), PROCESS(30)), 0);
	polls_close();
}

TEST(a_total_that_waits_for_a_device_is_absent_and_then_makes_no_spike)
{
	open_with_jobs();
	rate_with("1", PROCESS(10));
	poll_result(&ports_collector, 1)->is_pending = true;
	poll_pds(1, PROCESS(10));
	poll_derive();
	assert_null(derived_reading("1", NULL, GROUP_EXCLUSIVE_TX_BYTES));
	assert_value(rate_with("1", PROCESS(10)), 1e9);
	assert_int_equal(derived_reading("1", NULL, GROUP_EXCLUSIVE_TX_BYTES)->rise, 2 * SECOND_NS);
	polls_close();
}

TEST(a_job_on_a_prompt_and_a_slow_device_has_the_sum_of_their_rates)
{
	static const int64_t delays_ms[] = { 0, 0, 350, 350, 0, 480, -400, 0 };

	open_with_jobs();
	for (size_t i = 0; i < LENGTH(delays_ms); i++) {
		read_bytes(2, true, delays_ms[i]);
		poll_pds(2, PROCESS(10));
		assert_value(rate_with("1", PROCESS(10)), i ? 2e9 : NAN);
	}
	polls_close();
}

TEST(a_job_that_starts_to_send_on_a_slow_or_late_device_has_its_true_rate)
{
	static const int64_t delays_ms[] = { 350, -400 };

	for (size_t i = 0; i < LENGTH(delays_ms); i++) {
		open_with_jobs();
		for (int poll = 0; poll < 6; poll++) {
			read_bytes(1, false, 0);
			read_bytes(2, poll >= 4, delays_ms[i]);
			poll_pds(2, PROCESS(10));
			assert_value(rate_of("1"), !poll ? NAN : poll >= 4 ? 1e9 : 0);
		}
		polls_close();
	}
}

TEST(a_process_does_not_inherit_the_bytes_of_its_pid)
{
	polls_open(LINES("GroupBy", "pid"), false);
	poll_process(PROCESS(10), "old");
	rate_with("10", PROCESS(10));
	assert_value(rate_with("10", PROCESS(10)), 1e9);
	poll_remove(PER_PROCESS, PROCESS(10));
	poll_process(owner_of(10, 999), "new");
	assert_value(rate_with("10", owner_of(10, 999)), NAN);
	assert_int_equal(derived_reading("10", NULL, GROUP_EXCLUSIVE_TX_BYTES)->total, 0);
	assert_int_equal(derived_reading("10", NULL, GROUP_SHARED_TX_BYTES)->total, SECOND_NS);
	polls_close();
}

TEST(bytes_from_across_a_failed_read_are_shared_and_a_saturated_counter_gives_none)
{
	open_with_jobs();
	rate_with("1", PROCESS(10));
	poll_count(poll_port(1), RX_BYTES, 0);
	poll_pds(1, PROCESS(10));
	poll_derive();
	assert_value(rate_with("1", PROCESS(10)), 0);
	assert_int_equal(derived_reading("1", NULL, GROUP_SHARED_TX_BYTES)->total, 2 * SECOND_NS);

	poll_count(poll_port(1), TX_BYTES, UINT32_MAX)->is_saturated = true;
	poll_pds(1, PROCESS(10));
	poll_derive();
	assert_null(derived_reading("1", NULL, GROUP_EXCLUSIVE_TX_BYTES));
	assert_null(derived_reading("1", NULL, GROUP_IDLE_SECONDS));
	polls_close();
}

TEST(a_job_is_idle_only_while_all_its_devices_are)
{
	static const struct {
		bool is_busy, has_visitor;
		double idle_seconds;
	} polls[] = { { false, false, NAN }, { false, false, 1 }, { false, true, 2 },
		      { true, true, NAN },   { false, false, 1 }, { true, false, 0 },
		      { false, false, 1 } };

	open_with_jobs();
	for (size_t i = 0; i < LENGTH(polls); i++) {
		read_bytes(1, false, 0);
		poll_pds(1, PROCESS(10));
		read_bytes(2, polls[i].is_busy, 0);
		poll_pds(2, PROCESS(10), polls[i].has_visitor ? PROCESS(20) : 0);
		poll_derive();
		assert_value(derived_value("1", NULL, GROUP_IDLE_SECONDS), polls[i].idle_seconds);
		assert_value(derived_value("1", "a", GROUP_IDLE_SECONDS), i ? (double)i : NAN);
	}
	polls_close();
}

/* Ends a poll in which the port has these totals, and a representor beside it has more. */
static void count_distress(uint64_t timeouts, uint64_t waits, bool is_saturated)
{
	static const struct metric xmit_wait = { "port_xmit_wait", .id = METRIC_COUNT,
						 .kind = METRIC_COUNTER };
	struct entity *port = poll_port(1);
	struct batch *batch = poll_result(&ports_collector, 1)->batch;
	struct entity *representor = batch_numbered(batch, ENTITY_PORT, "port", 2);

	poll_count(port, TIMEOUTS, timeouts);
	poll_count(port, TX_PAUSE, 2 * timeouts);
	poll_count(batch_entity(batch, ENTITY_DEVICE), ECN_MARKED, 3 * timeouts);
	entity_add_reading(
		port, (struct reading){ &xmit_wait, NAN, waits, .is_saturated = is_saturated });
	entity_add_text(representor, "role", "representor");
	poll_count(representor, TIMEOUTS, 1000 * timeouts);
	poll_derive();
}

static double total_of(const char *job, enum metric_id id)
{
	const struct reading *reading = derived_reading(job, NULL, id);

	return reading ? (double)reading->total : NAN;
}

TEST(each_job_gets_the_distress_that_its_device_counted_while_it_was_there)
{
	open_with_jobs();
	poll_device(1, "a");
	poll_pds(1, OWNER_KERNEL, PROCESS(10), PROCESS(11));
	count_distress(500, 9000, false);
	assert_value(total_of("1", GROUP_DEVICE_TIMEOUTS), 0);
	poll_pds(1, OWNER_KERNEL, PROCESS(10), PROCESS(11));
	count_distress(501, 9100, false);
	poll_pds(1, OWNER_KERNEL, PROCESS(10), PROCESS(11), PROCESS(20));
	count_distress(505, 9150, false);

	assert_value(total_of("1", GROUP_DEVICE_TIMEOUTS), 5);
	assert_value(total_of("1", GROUP_DEVICE_TX_PAUSE), 10);
	assert_value(total_of("1", GROUP_DEVICE_ECN_MARKED), 15);
	assert_value(total_of("1", GROUP_DEVICE_XMIT_WAIT), 150);
	assert_value(total_of("2", GROUP_DEVICE_TIMEOUTS), 4);
	assert_value(total_of("_kernel", GROUP_DEVICE_TIMEOUTS), NAN);
	assert_null(derived_reading("1", "a", GROUP_DEVICE_TIMEOUTS));

	/* A total that stood still would hide the most congested node. */
	poll_pds(1, OWNER_KERNEL, PROCESS(10));
	count_distress(506, UINT32_MAX, true);
	assert_value(total_of("1", GROUP_DEVICE_XMIT_WAIT), NAN);
	assert_value(total_of("1", GROUP_DEVICE_TIMEOUTS), 6);
	polls_close();
}

GROUP(CASE(each_job_gets_the_distress_that_its_device_counted_while_it_was_there),
      CASE(bytes_from_across_a_failed_read_are_shared_and_a_saturated_counter_gives_none),
      CASE(a_job_is_idle_only_while_all_its_devices_are),
      CASE(a_job_alone_gets_all_while_its_helpers_come_and_go_and_no_dump_ends),
      CASE(nobody_gets_the_bytes_of_a_shared_device),
      CASE(a_process_that_only_opens_the_device_takes_nothing_away),
      CASE(nobody_gets_bytes_while_the_owners_are_in_doubt),
      CASE(a_total_that_waits_for_a_device_is_absent_and_then_makes_no_spike),
      CASE(a_job_on_a_prompt_and_a_slow_device_has_the_sum_of_their_rates),
      CASE(a_job_that_starts_to_send_on_a_slow_or_late_device_has_its_true_rate),
      CASE(a_process_does_not_inherit_the_bytes_of_its_pid))
