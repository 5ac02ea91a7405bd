/* Each fault is told once when it appears, and once when it clears. */
#include "polls.h"

static const struct snapshot *last;

/* A letter for the poll's message: Warning or Okay, and a dot for none. */
static char derive_message(void)
{
	last = poll_derive();
	assert_in_range(last->messages.count, 0, 1);
	return (char)(!last->messages.count			? '.'
		      : last->messages.at[0].kind == NOTE_FAULT ? 'W'
								: 'O');
}

static void open_device(void)
{
	polls_open(NO_LINES, false);
	poll_device(1, "a");
}

/* Each text has a character for each poll: a batch with the fault (x), without (.), or none (-). */
static void assert_told(const char *batches, const char *expected)
{
	char told[16] = "";

	open_device();
	for (size_t i = 0; batches[i]; i++) {
		struct batch *batch = batches[i] == '-' ? NULL : poll_batch(&ports_collector, 1);

		if (batches[i] == 'x')
			batch_note(batch, NOTE_FAULT, "a: 100%% broken");
		told[i] = derive_message();
		if (told[i] != '.')
			assert_string_equal(last->messages.at[0].text,
					    told[i] == 'W' ? "a: 100% broken"
							   : "cleared: a: 100% broken");
	}
	polls_close();
	assert_string_equal(told, expected);
}

TEST(a_fault_is_told_when_it_comes_and_when_it_goes)
{
	assert_told("xxx..", "W..O.");
	assert_told(".xxx.xx.", "..W.O.WO");
}

TEST(after_the_first_poll_a_fault_of_one_poll_is_not_told)
{
	assert_told(".x.x.x.", ".......");
}

TEST(a_poll_without_a_batch_clears_nothing)
{
	assert_told("x--x.", "W...O");
}

TEST(a_shortage_that_comes_and_goes_is_one_message_with_its_remedy)
{
	for (int is_of_threads = 0; is_of_threads < 2; is_of_threads++) {
		size_t warnings = 0;

		open_device();
		for (int poll = 0; poll < 300; poll++) {
			*(is_of_threads ? &this_poll.lacked_threads : &this_poll.ran_out) =
				poll % 20 == 5;
			if (derive_message() == '.')
				continue;
			warnings++;
			assert_non_null(strstr(last->messages.at[0].text,
					       is_of_threads ? "lengthen the interval"
							     : "raise the limits"));
		}
		assert_int_equal(warnings, 1);
		while (derive_message() != 'O')
			assert_in_range(this_poll.number, 300, 400);
		polls_close();
	}
}

TEST(a_run_that_hangs_is_named_with_its_subject)
{
	open_device();
	poll_hang(&process_collector, PROCESS(4711));
	/* The ports make a notification instead. */
	poll_hang(&ports_collector, 1);
	assert_int_equal(derive_message(), 'W');
	assert_non_null(strstr(last->messages.at[0].text, "pid 4711: "));
	assert_int_equal(derive_message(), '.');
	poll_remove(PER_PROCESS, PROCESS(4711));
	assert_int_equal(derive_message(), 'O');
	polls_close();
}

TEST(faults_have_a_limit_and_those_within_it_are_told_once)
{
	open_device();

	struct batch *batch = poll_batch(&ports_collector, 1);

	for (int i = 0; i < LIMIT_FAULTS + 10; i++)
		batch_note(batch, NOTE_FAULT, "fault %d", i);
	assert_int_equal(poll_derive()->messages.count, LIMIT_FAULTS);
	assert_int_equal(poll_derive()->messages.count, 0);
	poll_batch(&ports_collector, 1);
	assert_int_equal(poll_derive()->messages.count, LIMIT_FAULTS);
	assert_int_equal(remembered.alerts.all.count, 0);
	polls_close();
}

GROUP(CASE(a_fault_is_told_when_it_comes_and_when_it_goes),
      CASE(after_the_first_poll_a_fault_of_one_poll_is_not_told),
      CASE(a_poll_without_a_batch_clears_nothing),
      CASE(a_shortage_that_comes_and_goes_is_one_message_with_its_remedy),
      CASE(a_run_that_hangs_is_named_with_its_subject),
      CASE(faults_have_a_limit_and_those_within_it_are_told_once))
