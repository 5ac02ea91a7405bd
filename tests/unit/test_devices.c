/* The gauge `responding`, and the notifications that come even where health is not judged. */
#include "polls.h"
#include "tables/states.h"

#define STATE_DOWN 1

static const struct snapshot *last;

/* A letter for the poll's event: Failure, Warning or Okay, and a dot for none. */
static char derive_event(void)
{
	static const char letters[] = {
		[SEVERITY_OKAY] = 'O', [SEVERITY_WARNING] = 'W', [SEVERITY_FAILURE] = 'F'
	};

	last = poll_derive();
	assert_in_range(last->events.count, 0, 1);
	return (char)(last->events.count ? letters[last->events.at[0].severity] : '.');
}

static char link_is(double port_state, double speed_gbps)
{
	struct entity *port = poll_port(1);

	entity_add_gauge(port, PORT_STATE, port_state);
	entity_add_gauge(port, PORT_LINK_SPEED_BPS, speed_gbps * 1e9);
	return derive_event();
}

static void open_device(void)
{
	polls_open(LINES("ExcludeMetric", "health"), false);
	poll_device(1, "a");
}

TEST(a_link_that_goes_down_and_up_is_told_once_each_way)
{
	open_device();
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 400), '.');
	assert_int_equal(link_is(PORT_STATE_ACTIVE_DEFER, 400), '.');
	assert_int_equal(link_is(STATE_DOWN, NAN), 'F');
	assert_string_equal(last->events.at[0].text,
			    "a:1 is down, though it was up. Check the cable and the switch port; "
			    "seen since 00:16:42");
	assert_int_equal(link_is(PORT_STATE_INIT, NAN), '.');
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 400), 'O');
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 400), '.');
	polls_close();
}

TEST(a_link_that_was_never_up_or_cannot_be_read_is_no_alarm)
{
	open_device();
	assert_int_equal(link_is(STATE_DOWN, NAN), '.');
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 400), '.');
	assert_int_equal(link_is(NAN, NAN), '.');
	assert_int_equal(derive_event(), '.');
	assert_int_equal(link_is(STATE_DOWN, NAN), 'F');
	polls_close();
}

TEST(a_speed_is_compared_with_the_best_that_the_link_had)
{
	open_device();
	link_is(PORT_STATE_ACTIVE, 400);
	link_is(PORT_STATE_ACTIVE, NAN);
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 2.5), 'F');
	assert_string_equal(last->events.at[0].text,
			    "a:1 runs at 2.5G, was 400G. Reseat or replace the cable; "
			    "seen since 00:16:42");
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 2.5), '.');
	assert_int_equal(link_is(PORT_STATE_ACTIVE, 400), 'O');
	polls_close();
}

TEST(a_links_past_follows_the_adapter_through_a_rename)
{
	open_device();
	link_is(PORT_STATE_ACTIVE, 400);
	poll_device(1, "b");
	assert_int_equal(link_is(STATE_DOWN, NAN), 'F');
	assert_string_equal(last->events.at[0].entity->keys[0], "b");
	polls_close();
}

TEST(a_saturated_counter_is_told_once_and_not_again_for_its_alias)
{
	open_device();
	for (int poll = 0; poll < 3; poll++) {
		struct entity *port = poll_port(1);

		poll_count(port, TX_DROPS, 65535)->is_alias = true;
		poll_count(port, RX_DROPS, 65535);
		vec_each(reading, &port->readings)
			reading->is_saturated = true;
		assert_int_equal(derive_event(), poll ? '.' : 'W');
		assert_true(poll || last->events.at[0].metric == &metrics[RX_DROPS]);
	}
	polls_close();
}

/*
 * One poll of a device that answers in time (t), late (l), with failures (f), or not at
 * all because its run hangs (h), waits for a thread (q), or got one so late that it is not done
 * (r).
 */
static char device_answers(char how)
{
	struct result *result = poll_result(&ports_collector, 1);

	if (how == 'h') {
		poll_hang(&ports_collector, 1);
	} else if (how == 'q' || how == 'r') {
		result->is_pending = true;
		result->is_running = how == 'r';
		result->is_overdue = false;
	} else {
		((struct ports_batch *)poll_batch(&ports_collector, 1))->is_failing = how == 'f';
		result->is_fresh = how != 'l';
		result->was_late = how == 'l';
	}
	return derive_event();
}

/* Each text has a character for each poll. A dash is a gauge that is absent. */
static void assert_answers(const char *answers, const char *gauges, const char *events)
{
	char seen_gauges[32] = "", seen_events[32] = "";

	open_device();
	for (size_t i = 0; answers[i]; i++) {
		seen_events[i] = device_answers(answers[i]);

		double responding = derived_value("a", NULL, DEVICE_RESPONDING);

		seen_gauges[i] = (char)(isnan(responding) ? '-' : '0' + (int)responding);
	}
	polls_close();
	assert_string_equal(seen_gauges, gauges);
	assert_string_equal(seen_events, events);
}

TEST(a_device_is_sick_when_its_own_commands_hang_or_fail)
{
	assert_answers("thhltt", "100011", ".F..O.");
	assert_answers("tfft", "1001", ".F.O");
	assert_answers("tlt", "101", ".FO");
	assert_answers("ht", "01", "FO");
}

TEST(waiting_for_a_thread_changes_nothing)
{
	assert_answers("qtqqrt", "-1---1", "......");
	assert_answers("lqrt", "0001", "F..O");
}

static size_t events_in(size_t polls, char how)
{
	size_t events = 0;

	while (polls--)
		events += device_answers(how) != '.';
	return events;
}

TEST(a_device_that_flaps_stays_in_alarm_until_it_is_calm)
{
	size_t events = 0;

	open_device();
	for (int i = 0; i < 100; i++) {
		events += events_in(1, 'l');
		assert_value(derived_value("a", NULL, DEVICE_RESPONDING), 0);
		events += events_in(5, 't');
		assert_value(derived_value("a", NULL, DEVICE_RESPONDING), 1);
	}
	assert_int_equal(events, 3);
	assert_int_equal(events_in(24, 't'), 0);
	assert_int_equal(device_answers('t'), 'O');

	/* Once it has been well for long, a single fault is told and cleared at once again. */
	assert_int_equal(events_in(30, 't'), 0);
	assert_int_equal(device_answers('f'), 'F');
	assert_non_null(strstr(last->events.at[0].text, "a is not responding"));
	assert_int_equal(device_answers('t'), 'O');
	polls_close();
}

TEST(a_device_that_leaves_during_its_run_is_not_blamed)
{
	open_device();
	device_answers('t');
	((struct ports_batch *)poll_batch(&ports_collector, 1))->is_gone = true;
	assert_int_equal(derive_event(), '.');
	assert_null(derived(ENTITY_DEVICE, "a", NULL));
	poll_remove(PER_DEVICE, 1);
	poll_derive();
	polls_close();
}

GROUP(CASE(a_link_that_goes_down_and_up_is_told_once_each_way),
      CASE(a_link_that_was_never_up_or_cannot_be_read_is_no_alarm),
      CASE(a_speed_is_compared_with_the_best_that_the_link_had),
      CASE(a_links_past_follows_the_adapter_through_a_rename),
      CASE(a_saturated_counter_is_told_once_and_not_again_for_its_alias),
      CASE(a_device_is_sick_when_its_own_commands_hang_or_fail),
      CASE(waiting_for_a_thread_changes_nothing),
      CASE(a_device_that_flaps_stays_in_alarm_until_it_is_calm),
      CASE(a_device_that_leaves_during_its_run_is_not_blamed))
