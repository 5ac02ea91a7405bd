/* The notification for a group near its memlock limit. */
#include "polls.h"

#define LIMIT_BYTES (100 << 20)

static void open_with(const char *const *lines)
{
	polls_open(lines, false);
	poll_device(1, "a");
}

/* Ends a poll, and returns its one notification or "". */
static const char *notified(enum severity severity)
{
	const struct snapshot *snapshot = poll_derive();

	if (!snapshot->events.count)
		return "";
	assert_int_equal(snapshot->events.count, 1);
	assert_int_equal(snapshot->events.at->severity, severity);
	assert_string_equal(snapshot->events.at->entity->keys[0], "7");
	return snapshot->events.at->text;
}

static struct process_batch *pin(uint64_t percent)
{
	struct process_batch *process = poll_process(PROCESS(10), "train");

	process->job = "7";
	process->memlock_bytes = LIMIT_BYTES;
	process->status.pinned_bytes = LIMIT_BYTES / 100 * percent;
	poll_pds(1, PROCESS(10));
	return process;
}

TEST(it_is_told_once_under_any_groupings_and_clears_once)
{
	open_with(LINES("GroupBy", "name,job,user"));
	pin(80);
	assert_string_equal(notified(SEVERITY_WARNING), "");
	pin(81);
	assert_non_null(strstr(notified(SEVERITY_WARNING),
			       "job 7: a process has pinned 81% of its memlock limit of 100 MiB"));
	for (uint64_t percent = 70; percent <= 100; percent += 10) {
		pin(percent);
		assert_string_equal(notified(SEVERITY_WARNING), "");
	}
	pin(69);
	assert_string_equal(notified(SEVERITY_OKAY), "job 7: cleared: memlock");
	pin(69);
	assert_string_equal(notified(SEVERITY_OKAY), "");
	polls_close();
}

TEST(it_clears_when_the_job_ends)
{
	open_with(LINES("GroupBy", "job"));
	pin(90);
	assert_string_not_equal(notified(SEVERITY_WARNING), "");
	poll_pds(1, OWNER_KERNEL);
	assert_string_equal(notified(SEVERITY_OKAY), "job 7: cleared: memlock");
	assert_string_equal(notified(SEVERITY_OKAY), "");
	polls_close();
}

TEST(a_process_without_a_job_is_told_under_the_next_grouping)
{
	open_with(LINES("GroupBy", "job,name"));
	pin(90)->job = "";

	const struct snapshot *snapshot = poll_derive();

	assert_int_equal(snapshot->events.count, 1);
	assert_string_equal(snapshot->events.at->entity->keys[0], "train");
	pin(60)->job = "";
	snapshot = poll_derive();
	assert_int_equal(snapshot->events.count, 1);
	assert_int_equal(snapshot->events.at->severity, SEVERITY_OKAY);
	polls_close();
}

TEST(a_process_without_any_group_is_told_under_none_of_the_last_grouping)
{
	open_with(LINES("GroupBy", "job,pod"));
	pin(90)->job = "";

	const struct snapshot *snapshot = poll_derive();

	assert_int_equal(snapshot->events.count, 1);
	assert_int_equal(snapshot->events.at->entity->grouping, BY_POD);
	assert_string_equal(snapshot->events.at->entity->keys[0], "_none");
	polls_close();
}

TEST(a_job_is_not_told_again_under_a_name_that_it_shares_with_a_harmless_process)
{
	open_with(LINES("GroupBy", "job,pod,name"));
	pin(90);
	poll_process(PROCESS(11), "train")->memlock_bytes = LIMIT_BYTES;
	poll_pds(1, PROCESS(10), PROCESS(11));
	assert_non_null(strstr(notified(SEVERITY_WARNING), "job 7: "));
	polls_close();
}

TEST(excluding_the_metric_switches_it_off)
{
	open_with(LINES("GroupBy", "job", "ExcludeMetric", "memlock_percent"));
	pin(90);
	assert_string_equal(notified(SEVERITY_WARNING), "");
	polls_close();
}

GROUP(CASE(it_is_told_once_under_any_groupings_and_clears_once), CASE(it_clears_when_the_job_ends),
      CASE(a_process_without_a_job_is_told_under_the_next_grouping),
      CASE(a_process_without_any_group_is_told_under_none_of_the_last_grouping),
      CASE(a_job_is_not_told_again_under_a_name_that_it_shares_with_a_harmless_process),
      CASE(excluding_the_metric_switches_it_off))
