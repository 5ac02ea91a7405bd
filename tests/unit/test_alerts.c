/* The life cycle of an alert. */
#include "derive/alerts/alerts.h"
#include "unit.h"

static const struct alert_target port = { ENTITY_PORT, .keys = { "a", "1" } };

/*
 * Each text has a character for each poll. The caller raises a Warning or a Failure, keeps the
 * alert (k) or says nothing (.); a small letter is a poll whose snapshot is lost. Then a Warning,
 * a Failure or an Okay is sent, or nothing (.).
 */
static void assert_sent(struct condition condition, const char *polls, const char *expected)
{
	struct alerts alerts = { 0 };
	char sent[32] = "";

	condition.metric = &metrics[PORT_STATE];
	condition.name = "down";
	condition.text = "a:1 is down";
	for (size_t i = 0; polls[i]; i++) {
		struct snapshot snapshot = { .arena.failed = strchr("wfx", polls[i]) };

		condition.severity = strchr("Ff", polls[i]) ? SEVERITY_FAILURE : SEVERITY_WARNING;
		if (strchr("WwFf", polls[i]))
			alert_raise(&alerts, &snapshot.arena, &port, condition);
		if (polls[i] == 'k')
			alert_keep(&alerts, &port, "down");
		alerts_send(&alerts, &snapshot);
		assert_in_range(snapshot.events.count, 0, 1);
		sent[i] = "OWF."[snapshot.events.count && !snapshot.arena.failed
					 ? snapshot.events.at->severity
					 : 3];
		if (sent[i] != '.')
			assert_string_equal(snapshot.events.at->text,
					    sent[i] == 'O' ? "a:1: cleared: down" : "a:1 is down");
		arena_free(&snapshot.arena);
	}
	assert_int_equal(alerts.all.count, 0);
	alerts_free(&alerts);
	assert_string_equal(sent, expected);
}

TEST(an_alert_is_sent_when_it_opens_worsens_and_closes)
{
	assert_sent((struct condition){ 0 }, ".WWFFWW..W.", ".W.F...O.WO");
}

TEST(keeping_holds_an_alert_open_and_opens_none)
{
	assert_sent((struct condition){ 0 }, "kFkkF.k", ".F...O.");
}

TEST(what_a_lost_snapshot_held_comes_with_the_next)
{
	assert_sent((struct condition){ 0 }, "f..", ".FO");
	assert_sent((struct condition){ 0 }, "Fxx.", "F..O");
	assert_sent((struct condition){ 0 }, "FxF.", "F..O");
}

TEST(an_alert_can_wait_to_open_and_to_close)
{
	assert_sent((struct condition){ .delay_polls = 1 }, "W.W.WW.", ".....WO");
	assert_sent((struct condition){ .calm_polls = 2 }, "W..W...", "W.....O");
}

GROUP(CASE(an_alert_is_sent_when_it_opens_worsens_and_closes),
      CASE(keeping_holds_an_alert_open_and_opens_none),
      CASE(what_a_lost_snapshot_held_comes_with_the_next),
      CASE(an_alert_can_wait_to_open_and_to_close))
