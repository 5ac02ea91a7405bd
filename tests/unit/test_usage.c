/* Who is shown with what, when the PDs, the dump and /proc are of different ages. */
#include "collect/res/res_mrs.h"
#include "polls.h"

#define DEVICE 1

static void open_device(const char *grouping)
{
	polls_open(LINES("GroupBy", grouping), false);
	poll_device(DEVICE, "a");
}

static void pass_seconds(uint64_t seconds)
{
	this_poll.began_ns += seconds * SECOND_NS;
	this_poll.ended_ns += seconds * SECOND_NS;
}

static void look_up(uint32_t pid, const char *job)
{
	struct process_batch *process = poll_process(PROCESS(pid), "rank");

	process->job = job;
	process->status.pinned_bytes = pid;
}

static void find_exited(uint32_t pid)
{
	poll_process(PROCESS(pid), "")->exited_ns = this_poll.ended_ns;
}

/* A first poll, in which job 1 has process 10 with 8 QPs. */
static void open_with_job(void)
{
	open_device("job");
	poll_pds(DEVICE, PROCESS(10));
	poll_qps(poll_dump(DEVICE), PROCESS(10), 8);
	look_up(10, "1");
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_QP), 8);
}

static void assert_departs(const char *job)
{
	assert_true(derived(ENTITY_GROUP, job, NULL)->departed);
	assert_value(derived_value(job, NULL, GROUP_QP), 0);
	assert_value(derived_value(job, "a", GROUP_QP), 0);
}

TEST(a_finished_job_leaves_and_a_new_one_appears_at_once_however_old_the_dump)
{
	for (uint64_t age = 0; age < 10000; age = 10 * age + 1) {
		open_with_job();
		pass_seconds(age);
		poll_pds(DEVICE, PROCESS(20));
		find_exited(10);
		look_up(20, "2");
		poll_derive();
		assert_departs("1");
		assert_null(derived(ENTITY_GROUP, "_unknown", NULL));
		assert_value(derived_value("2", NULL, GROUP_PD), 1);
		assert_value(derived_value("2", NULL, GROUP_PINNED_BYTES), 20);
		assert_value(derived_value("2", NULL, GROUP_QP), NAN);
		assert_true(derived(ENTITY_DEVICE, "a", NULL)->is_counting);

		poll_qps(poll_dump(DEVICE), PROCESS(20), 3);
		poll_derive();
		assert_null(derived(ENTITY_GROUP, "1", NULL));
		assert_value(derived_value("2", NULL, GROUP_QP), 3);
		assert_false(derived(ENTITY_DEVICE, "a", NULL)->is_counting);
		polls_close();
	}
}

TEST(a_process_that_closes_the_device_and_lives_on_leaves_too)
{
	open_with_job();
	poll_pds(DEVICE, OWNER_KERNEL);
	look_up(10, "1");
	poll_derive();
	assert_departs("1");
	polls_close();
}

/* A new list of PDs that has only job 2's, while process 10 still has its context. */
static void list_bare_context(void)
{
	poll_pds(DEVICE, PROCESS(20));

	struct res_pds_batch *pds = (void *)poll_result(&res_pds_collector, DEVICE)->batch;

	arena_add(&pds->batch.arena, &pds->context_owners, PROCESS(10));
	keys_sort(&pds->context_owners);
	look_up(20, "2");
}

static void dump_cq_of_process_10(bool has_pd)
{
	struct res_mrs_batch *dump = poll_batch(&res_mrs_collector, DEVICE);

	dump->cqs.completed_ns = dump->batch.finished_ns;
	arena_add(&dump->batch.arena, &dump->cqs.counts,
		  (struct res_count){ .kind = RES_CQ,
				      .owner = PROCESS(10),
				      .holder = PROCESS(10),
				      .holder_had_pd = has_pd,
				      .objects = 1 });
}

TEST(a_process_that_frees_its_pds_and_keeps_its_context_leaves_before_the_next_dump)
{
	open_with_job();
	dump_cq_of_process_10(true);
	for (uint64_t total = 0; total <= 200; total += 100) {
		list_bare_context();
		poll_count(poll_port(DEVICE), TX_BYTES, total);
		poll_derive();
	}
	assert_null(derived(ENTITY_GROUP, "1", NULL));
	assert_value(derived_value("2", NULL, GROUP_EXCLUSIVE_TX_BYTES), 100);

	/* A CQ that it has kept is still its own. */
	dump_cq_of_process_10(false);
	list_bare_context();
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_CQ), 1);
	assert_value(derived_value("1", NULL, GROUP_QP), NAN);
	polls_close();
}

TEST(dead_owners_leave_though_the_pds_cannot_be_listed)
{
	open_with_job();
	look_up(10, "1");
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_QP), 8);
	find_exited(10);
	poll_derive();
	assert_departs("1");
	assert_null(derived(ENTITY_GROUP, "_unknown", NULL));
	polls_close();
}

TEST(objects_that_outlive_their_process_are_unknown)
{
	open_with_job();
	find_exited(10);
	poll_derive();
	poll_pds(DEVICE, PROCESS(10));
	poll_derive();
	assert_value(derived_value("_unknown", NULL, GROUP_QP), 8);
	polls_close();
}

TEST(a_helpers_objects_pass_to_the_holder_of_their_pd)
{
	open_device("pid");
	poll_pds(DEVICE, PROCESS(10));
	poll_qps(poll_dump(DEVICE), PROCESS(11), 5)->holder = PROCESS(10);
	look_up(10, "");
	look_up(11, "");
	poll_derive();
	assert_value(derived_value("11", NULL, GROUP_QP), 5);
	find_exited(11);
	poll_derive();
	assert_value(derived_value("10", NULL, GROUP_QP), 5);
	polls_close();
}

static struct res_qps_batch *fail_dump(void)
{
	struct res_qps_batch *dump = poll_dump(DEVICE);

	poll_pds(DEVICE, PROCESS(10));
	dump->qps = (struct res_list){ .error = -EIO };
	dump->history.failures = 1;
	return dump;
}

TEST(the_last_count_stands_for_five_minutes_of_failed_dumps_and_its_age_goes_on)
{
	open_with_job();

	uint64_t completed_ns = poll_result(&res_qps_collector, DEVICE)->batch->finished_ns;

	for (int minutes = 2; minutes < 10; minutes += 2) {
		pass_seconds(120);

		struct res_qps_batch *dump = fail_dump();
		double age = ns_to_seconds(this_poll.ended_ns - completed_ns);

		poll_qps(dump, PROCESS(10), 8);
		dump->qps.completed_ns = completed_ns;
		poll_derive();
		assert_value(derived_value("1", NULL, GROUP_QP), minutes < 5 ? 8 : NAN);
		assert_value(derived_value("a", NULL, DEVICE_OWNERS_AGE_SECONDS), age);
	}
	polls_close();
}

TEST(without_a_complete_dump_there_is_no_count_and_no_age)
{
	open_device("job");
	poll_pds(DEVICE, PROCESS(10));
	look_up(10, "1");
	poll_derive();
	assert_true(derived(ENTITY_DEVICE, "a", NULL)->is_counting);
	assert_value(derived_value("a", NULL, DEVICE_OWNERS_AGE_SECONDS), NAN);
	fail_dump();
	poll_derive();
	assert_false(derived(ENTITY_DEVICE, "a", NULL)->is_counting);
	assert_value(derived_value("1", NULL, GROUP_PD), 1);
	assert_value(derived_value("1", NULL, GROUP_QP), NAN);
	assert_value(derived_value("a", NULL, DEVICE_OWNERS_AGE_SECONDS), NAN);
	polls_close();
}

TEST(a_member_whose_proc_files_hang_costs_only_its_own_group_the_memory)
{
	open_with_job();
	poll_pds(DEVICE, PROCESS(10), PROCESS(11), PROCESS(20));
	poll_hang(&process_collector, PROCESS(10));
	look_up(11, "1");
	look_up(20, "2");
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_PINNED_BYTES), NAN);
	assert_value(derived_value("1", NULL, GROUP_PROCESSES), 2);
	assert_value(derived_value("1", NULL, GROUP_QP), 8);
	assert_value(derived_value("2", NULL, GROUP_PINNED_BYTES), 20);
	look_up(10, "1");
	look_up(11, "1");
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_PINNED_BYTES), 21);
	polls_close();
}

TEST(a_new_owner_is_unknown_only_once_its_lookup_hangs)
{
	open_device("job");
	poll_pds(DEVICE, PROCESS(10));
	poll_result(&process_collector, PROCESS(10))->is_pending = true;
	poll_derive();
	assert_null(derived(ENTITY_GROUP, "_unknown", NULL));
	poll_hang(&process_collector, PROCESS(10));
	poll_derive();
	assert_value(derived_value("_unknown", NULL, GROUP_PD), 1);
	polls_close();
}

TEST(a_group_keeps_its_place_under_the_cap_and_the_largest_gets_a_free_one)
{
	polls_open(LINES("GroupBy", "pid", "MaxGroups", "1"), false);
	poll_device(DEVICE, "a");

	struct res_qps_batch *dump = poll_dump(DEVICE);

	for (uint32_t pid = 1; pid <= 3; pid++) {
		poll_qps(dump, PROCESS(pid), pid);
		look_up(pid, "");
	}
	poll_pds(DEVICE, PROCESS(1));
	poll_derive();
	poll_pds(DEVICE, PROCESS(1), PROCESS(2), PROCESS(3));
	poll_derive();
	assert_value(derived_value("1", NULL, GROUP_QP), 1);
	assert_value(derived_value("_other", NULL, GROUP_QP), 5);
	poll_pds(DEVICE, PROCESS(2), PROCESS(3));
	poll_derive();
	assert_value(derived_value("3", NULL, GROUP_QP), 3);
	assert_value(derived_value("_other", NULL, GROUP_QP), 2);
	polls_close();
}

/* Adds an owner's running total of retransmits to this poll's batch of QP counters. */
static struct owner_total *count_for(uint32_t pid, uint64_t total)
{
	struct result *result = poll_result(&qp_counters_collector, DEVICE);
	struct qp_counters_batch *batch =
		result->is_new ? (void *)result->batch : poll_batch(&qp_counters_collector, DEVICE);

	arena_add(&batch->batch.arena, &batch->totals,
		  (struct owner_total){ pid, pid, PROCESS(pid), &metrics[RETRANSMITS],
					.total = total });
	return vec_last(&batch->totals);
}

static void assert_retransmits(const char *job, uint64_t total, double rate)
{
	poll_derive();
	assert_non_null(derived_reading(job, NULL, RETRANSMITS));
	assert_int_equal(derived_reading(job, NULL, RETRANSMITS)->total, total);
	assert_int_equal(derived_reading(job, "a", RETRANSMITS)->total, total);
	assert_value(derived_value(job, NULL, RETRANSMITS), rate);
}

TEST(a_group_gets_each_rise_of_its_members_qp_counters_once)
{
	open_with_job();
	count_for(10, 500)->initial = 500;
	assert_retransmits("1", 500, NAN);
	count_for(10, 530)->initial = 500;
	assert_retransmits("1", 530, 30);

	poll_pds(DEVICE, PROCESS(10), PROCESS(11));
	look_up(11, "1");
	count_for(10, 530)->initial = 500;
	count_for(11, 7);
	assert_retransmits("1", 537, 7);

	/* What a member has counted stays when it leaves. */
	poll_pds(DEVICE, PROCESS(11));
	find_exited(10);
	count_for(11, 7);
	assert_retransmits("1", 537, 0);

	/* Its set has ended, and a new one counts from 0. */
	count_for(11, 2)->serial = 99;
	assert_retransmits("1", 539, 2);
	polls_close();
}

TEST(what_was_counted_before_the_first_read_is_no_rise)
{
	open_with_job();
	count_for(10, 0);
	assert_retransmits("1", 0, NAN);
	poll_pds(DEVICE, PROCESS(10), PROCESS(11));
	look_up(11, "1");
	count_for(11, 1000004)->initial = 1000000;
	assert_retransmits("1", 4, 4);
	polls_close();
}

TEST(qp_counters_that_skip_a_poll_are_absent_and_then_make_no_spike)
{
	open_with_job();
	count_for(10, 0);
	poll_derive();
	poll_derive();
	assert_null(derived_reading("1", NULL, RETRANSMITS));
	count_for(10, 20);
	assert_retransmits("1", 20, 10);
	polls_close();
}

TEST(what_an_owner_counts_before_it_is_shown_is_kept_for_it)
{
	open_with_job();
	poll_pds(DEVICE, PROCESS(10), PROCESS(20));
	poll_result(&process_collector, PROCESS(20))->is_pending = true;
	count_for(20, 6);
	poll_derive();
	look_up(20, "2");
	count_for(20, 9);
	assert_retransmits("2", 9, NAN);
	assert_null(derived_reading("1", NULL, RETRANSMITS));
	polls_close();
}

TEST(a_device_that_sits_out_a_poll_is_not_credited_twice)
{
	open_with_job();
	poll_device(DEVICE + 1, "b");
	poll_pds(DEVICE + 1, PROCESS(10));
	count_for(10, 100);
	poll_derive();
	((struct ports_batch *)poll_batch(&ports_collector, DEVICE))->is_gone = true;
	poll_derive();
	count_for(10, 101);
	poll_derive();
	assert_int_equal(derived_reading("1", NULL, RETRANSMITS)->total, 101);
	polls_close();
}

GROUP(CASE(a_process_that_frees_its_pds_and_keeps_its_context_leaves_before_the_next_dump),
      CASE(a_finished_job_leaves_and_a_new_one_appears_at_once_however_old_the_dump),
      CASE(a_process_that_closes_the_device_and_lives_on_leaves_too),
      CASE(dead_owners_leave_though_the_pds_cannot_be_listed),
      CASE(objects_that_outlive_their_process_are_unknown),
      CASE(a_helpers_objects_pass_to_the_holder_of_their_pd),
      CASE(the_last_count_stands_for_five_minutes_of_failed_dumps_and_its_age_goes_on),
      CASE(without_a_complete_dump_there_is_no_count_and_no_age),
      CASE(a_member_whose_proc_files_hang_costs_only_its_own_group_the_memory),
      CASE(a_new_owner_is_unknown_only_once_its_lookup_hangs),
      CASE(a_group_keeps_its_place_under_the_cap_and_the_largest_gets_a_free_one),
      CASE(a_group_gets_each_rise_of_its_members_qp_counters_once),
      CASE(what_was_counted_before_the_first_read_is_no_rise),
      CASE(qp_counters_that_skip_a_poll_are_absent_and_then_make_no_spike),
      CASE(what_an_owner_counts_before_it_is_shown_is_kept_for_it),
      CASE(a_device_that_sits_out_a_poll_is_not_credited_twice))
