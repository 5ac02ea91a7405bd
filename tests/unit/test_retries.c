/* The notification for exceeded retries. */
#include <stdio.h>

#include "polls.h"

#define COLLECTD_MESSAGE_SIZE 256

static void open_device(void)
{
	polls_open(NO_LINES, false);
	poll_device(1, "a");
}

/* Ends a poll in which the counter has this total. Returns the notification, or "". */
static const char *notified_at(enum metric_id counter, uint64_t total)
{
	poll_count(poll_port(1), counter, total);

	const struct snapshot *snapshot = poll_derive();
	const char *text = "";

	vec_each(event, &snapshot->events) {
		if (event->metric != &metrics[counter])
			continue;
		assert_string_equal(text, "");
		assert_string_equal(event->entity->keys[1], "1");
		text = event->text;
	}
	return text;
}

static void add_peer(struct res_qps_batch *dump, owner_id owner, uint8_t host, bool is_in_error)
{
	arena_add(&dump->batch.arena, &dump->connections,
		  (struct connection){ .peer = { AF_INET, 1, { 192, 0, 2, host } },
				       .owner = owner,
				       .is_in_error = is_in_error });
}

TEST(timeouts_stand_in_only_where_the_driver_counts_nothing_nearer)
{
	open_device();
	assert_string_equal(notified_at(TIMEOUTS, 50), "");
	assert_string_equal(notified_at(TIMEOUTS, 57), "a:1: timeouts +7");
	polls_close();

	open_device();
	for (uint64_t timeouts = 0; timeouts < 3; timeouts++) {
		struct entity *port = poll_port(1);

		poll_count(port, TIMEOUTS, timeouts);
		poll_count(port, RETRIES_EXCEEDED, 4);
		assert_int_equal(poll_derive()->events.count, 0);
	}
	polls_close();
}

TEST(a_virtual_functions_trouble_is_not_laid_on_the_jobs_of_its_parent)
{
	open_device();
	for (uint64_t total = 0; total < 3; total++) {
		struct entity *port = poll_port(1);

		entity_add_text(port, "role", "representor");
		poll_count(port, RETRIES_EXCEEDED, total);
		assert_int_equal(poll_derive()->events.count, 0);
	}
	polls_close();
}

TEST(stray_timeouts_are_no_fault_until_they_add_up_to_seven)
{
	open_device();
	notified_at(TIMEOUTS, 0);
	for (int poll = 0; poll <= 61; poll++)
		assert_string_equal(notified_at(TIMEOUTS, 6), "");
	for (uint64_t total = 7; total < 13; total++)
		assert_string_equal(notified_at(TIMEOUTS, total), "");
	assert_string_equal(notified_at(TIMEOUTS, 13), "a:1: timeouts +7");
	assert_string_equal(notified_at(TIMEOUTS, 99), "");
	polls_close();
}

TEST(a_storm_clears_after_a_calm_minute)
{
	open_device();
	notified_at(RETRIES_EXCEEDED, 0);
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 1), "a:1: retries_exceeded +1");
	for (int poll = 1; poll < 59; poll++)
		assert_string_equal(notified_at(RETRIES_EXCEEDED, 1), "");
	for (int poll = 0; poll < 60; poll++)
		assert_string_equal(notified_at(RETRIES_EXCEEDED, 2), "");
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 2), "a:1: cleared: retries_exceeded");
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 2), "");
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 3), "a:1: retries_exceeded +1");
	polls_close();
}

TEST(a_storm_clears_when_its_device_goes)
{
	size_t okays = 0;

	open_device();
	notified_at(RETRIES_EXCEEDED, 0);
	notified_at(RETRIES_EXCEEDED, 1);
	poll_remove(PER_DEVICE, 1);
	for (int poll = 0; poll < 2; poll++) {
		const struct snapshot *snapshot = poll_derive();

		vec_each(event, &snapshot->events)
			okays += strcmp(event->text, "a:1: cleared: retries_exceeded") == 0;
	}
	assert_int_equal(okays, 1);
	polls_close();
}

TEST(it_waits_for_a_slow_dump_and_still_names_who_was_there)
{
	open_device();
	poll_process(PROCESS(10), "train")->job = "7";
	poll_process(PROCESS(20), "late")->job = "8";
	poll_process(PROCESS(30), "ibacm");
	poll_pds(1, OWNER_KERNEL, PROCESS(10), PROCESS(30));
	add_peer(poll_dump(1), PROCESS(10), 7, false);
	notified_at(RETRIES_EXCEEDED, 0);
	poll_pds(1, OWNER_KERNEL, PROCESS(30));
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 1), "");
	poll_pds(1, OWNER_KERNEL, PROCESS(20), PROCESS(30));
	assert_string_equal(notified_at(RETRIES_EXCEEDED, 2), "");
	poll_dump(1);
	assert_string_equal(
		notified_at(RETRIES_EXCEEDED, 2),
		"a:1: retries_exceeded +2; on it: job 7 of uid 0 (gone); QPs in error: 0; "
		"peers: 192.0.2.7");
	polls_close();
}

TEST(a_dump_that_hangs_delays_it_by_30_s_and_gives_no_count)
{
	const char *text;
	int polls = 0;

	open_device();
	poll_pds(1, OWNER_KERNEL);
	poll_dump(1);
	notified_at(RETRIES_EXCEEDED, 0);
	while (!*(text = notified_at(RETRIES_EXCEEDED, 1)))
		assert_in_range(++polls, 1, 31);
	assert_in_range(polls, 30, 31);
	assert_string_equal(text, "a:1: retries_exceeded +1");
	polls_close();
}

TEST(of_many_jobs_and_peers_those_in_error_come_first_and_all_fits_collectd)
{
	static char ids[40][NUMBER_SIZE];
	owner_id owners[LENGTH(ids) + 2] = { OWNER_KERNEL };

	open_device();
	for (uint32_t i = 0; i < LENGTH(ids); i++) {
		snprintf(ids[i], sizeof(ids[i]), "%u", 1000000 + i);
		poll_process(owners[i + 1] = PROCESS(i + 1), "rank")->job = ids[i];
	}
	poll_pds_of(1, owners);
	notified_at(RETRIES_EXCEEDED, 0);

	struct res_qps_batch *dump = poll_dump(1);

	dump->batch.started_ns += MS_NS;
	poll_qps(dump, OWNER_KERNEL, 5)->qps_error = 1;
	poll_qps(dump, PROCESS(40), 200)->qps_error = 100;
	for (uint8_t i = 0; i < 200; i++)
		add_peer(dump, PROCESS(40), i / 2, i >= 100);

	const char *text = notified_at(RETRIES_EXCEEDED, 101);

	assert_string_equal(text,
			    "a:1: retries_exceeded +101; on it: job 1000039 of uid 0, _kernel, "
			    "job 1000000 of uid 0, job 1000001 of uid 0 and 37 more; "
			    "QPs in error: 101; "
			    "peers: 192.0.2.50, 192.0.2.51, 192.0.2.52, 192.0.2.53 and 46 more");
	assert_in_range(strlen(text) + strlen("mlx5_bond_0"), 0, COLLECTD_MESSAGE_SIZE - 1);
	polls_close();
}

GROUP(CASE(timeouts_stand_in_only_where_the_driver_counts_nothing_nearer),
      CASE(a_virtual_functions_trouble_is_not_laid_on_the_jobs_of_its_parent),
      CASE(stray_timeouts_are_no_fault_until_they_add_up_to_seven),
      CASE(a_storm_clears_after_a_calm_minute), CASE(a_storm_clears_when_its_device_goes),
      CASE(it_waits_for_a_slow_dump_and_still_names_who_was_there),
      CASE(a_dump_that_hangs_delays_it_by_30_s_and_gives_no_count),
      CASE(of_many_jobs_and_peers_those_in_error_come_first_and_all_fits_collectd))
