/* The health rules over time, and their notifications. tests/host has each rule on saved trees. */
#include <inttypes.h>
#include <stdio.h>

#include "collect/device/identity.h"
#include "collect/host/discovery.h"
#include "collect/host/pci_bus.h"
#include "polls.h"
#include "since/since_text.h"

#define CARDS 4
#define MINUTES(count) ((count)*60)
#define DOWN 1

/* A device with one port. A .key of 0 is one that is not registered. */
static struct card {
	uint64_t key;
	char name[16], pci[PCI_ADDRESS_SIZE];
	const char *role, *link_layer;
	unsigned state, gbps, bond_links, bond_links_up;
	uint64_t link_downs, damaged, pause_storms;
	double tx_paused_percent;
	bool is_hung, is_awaited, has_netdev;
} cards[CARDS];

static const struct snapshot *snapshot;
static uint64_t last_key;

static void plug(struct card *card)
{
	card->key = ++last_key;
	card->is_hung = false;
	card->link_downs = 0;
}

static void unplug(struct card *card)
{
	poll_remove(PER_DEVICE, card->key);
	card->key = 0;
}

static void open_node(const char *const *lines)
{
	polls_open(lines, false);
	for (struct card *card = cards; card < cards + CARDS; card++) {
		*card = (struct card){ .state = PORT_STATE_ACTIVE, .gbps = 400 };
		snprintf(card->name, sizeof(card->name), "a%d", (int)(card - cards));
		snprintf(card->pci, sizeof(card->pci), "0000:0%d:00.0", (int)(card - cards));
		plug(card);
	}
}

static void read_card(const struct card *card)
{
	struct identity_batch *identity = poll_batch(&identity_collector, card->key);

	poll_device(card->key, card->name);
	identity->is_complete = true;
	entity_add_text(batch_entity(&identity->batch, ENTITY_DEVICE), "pci", card->pci);
	if (card->is_hung || card->is_awaited) {
		struct result *ports = poll_result(&ports_collector, card->key);

		ports->is_pending = true;
		ports->is_running = ports->is_overdue = card->is_hung;
		return;
	}

	struct entity *port = poll_port(card->key);

	entity_add_text(port, "role", card->role);
	entity_add_text(port, "link_layer", card->link_layer);
	entity_add_gauge(port, PORT_STATE, card->state);
	if (card->state == PORT_STATE_ACTIVE)
		entity_add_reading(
			port, (struct reading){ &metrics[PORT_LINK_SPEED_BPS], card->gbps * 1e9,
						.origin = card->has_netdev || card->bond_links
								  ? SPEED_FROM_NETDEV
								  : SPEED_FROM_PORT });
	if (card->bond_links) {
		entity_add_gauge(port, PORT_BOND_LINKS, card->bond_links);
		entity_add_gauge(port, PORT_BOND_LINKS_UP, card->bond_links_up);
	}
	entity_add_gauge(port, TX_PAUSED_PERCENT, card->tx_paused_percent);
	poll_count(port, LINK_DOWNS, card->link_downs);
	poll_count(port, RX_ERRORS, card->damaged);
	poll_count(port, PAUSE_STORMS, card->pause_storms);
}

/* Polls that many seconds after the last poll. Returns the findings, as "critical slow a2". */
static const char *after(unsigned seconds)
{
	static char text[MESSAGE_SIZE];
	size_t length = 0;

	this_poll.began_ns += (seconds - 1) * SECOND_NS;
	this_poll.ended_ns += (seconds - 1) * SECOND_NS;
	poll_batch(&discovery_collector, 0);
	poll_batch(&pci_bus_collector, 0);
	for (const struct card *card = cards; card < cards + CARDS; card++)
		if (card->key)
			read_card(card);
	snapshot = poll_derive();
	text[0] = '\0';
	vec_each(finding, &snapshot->findings)
		length +=
			(size_t)snprintf(text + length, sizeof(text) - length, "%s%s %s %s",
					 length ? ", " : "", health_names[finding->severity],
					 finding->rule, finding->device ? finding->device : "host");
	return text;
}

/* Polls, and returns the notifications, as "FAILURE a2-1 state". */
static const char *notified(void)
{
	static const char *const severities[] = { "OKAY", "WARNING", "FAILURE" };
	static char text[MESSAGE_SIZE];
	size_t length = 0;

	after(1);
	text[0] = '\0';
	vec_each(event, &snapshot->events) {
		struct series series;

		series_of(event->entity, event->metric->kind, &series);
		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%s %s %s",
					   length ? ", " : "", severities[event->severity],
					   series.instance, event->metric->ident);
	}
	return text;
}

#define assert_after(seconds, findings) assert_string_equal(after(seconds), findings)
/* The next poll sends these, and the one after it none. */
#define assert_notified(events)                                                                    \
	do {                                                                                       \
		assert_string_equal(notified(), events);                                           \
		assert_string_equal(notified(), "");                                               \
	} while (0)

static void open_healthy_node(void)
{
	open_node(NO_LINES);
	assert_notified("");
	assert_int_equal(snapshot->health, HEALTH_FINE);
}

TEST(three_link_downs_are_critical_only_within_an_hour)
{
	for (unsigned last_gap = 28; last_gap <= 32; last_gap += 4) {
		open_healthy_node();
		cards[2].link_downs++;
		assert_after(1, "warning flapping a2");
		after(MINUTES(30));
		cards[2].link_downs++;
		assert_after(1, "warning flapping a2");
		after(MINUTES(last_gap));
		cards[2].link_downs++;
		assert_after(1, last_gap < 30 ? "critical flapping a2" : "warning flapping a2");
		polls_close();
	}
}

TEST(critical_damage_is_a_warning_for_a_day_and_can_come_again)
{
	open_healthy_node();
	for (int round = 0; round < 3; round++) {
		cards[2].link_downs += 3;
		assert_notified("FAILURE a2-1 health_flapping");
		assert_after(MINUTES(10) - 2, "critical flapping a2");
		assert_after(1, "warning flapping a2");
		assert_after(MINUTES(24 * 60 - 10) - 1, "warning flapping a2");
		assert_true(snapshot->keeps_drained);
		assert_notified("OKAY a2-1 health_flapping");
		assert_false(snapshot->keeps_drained);
	}
	polls_close();
}

TEST(a_check_that_drains_holds_damage_beyond_the_day)
{
	open_healthy_node();
	((struct config *)this_poll.config)->drains = true;
	cards[1].damaged += 50;
	cards[2].damaged += 500;
	assert_after(1, "critical link_errors a2, warning link_errors a1");
	assert_after(MINUTES(7 * 24 * 60), "warning link_errors a2");
	assert_true(snapshot->keeps_drained);
	assert_non_null(strstr(snapshot->findings.at[0].text, "until its record is removed"));
	polls_close();
}

/* The gauge health_RULE of the last snapshot, or NAN. */
static double finding_gauge(enum entity_kind kind, const char *device, enum rule_id id)
{
	const struct entity *entity = derived(kind, device, kind == ENTITY_PORT ? "1" : NULL);

	for (size_t i = 0; entity && i < entity->readings.count; i++)
		if (entity->readings.at[i].metric == &rules[id].gauge)
			return entity->readings.at[i].value;
	return NAN;
}

TEST(a_rule_has_a_gauge_while_its_finding_stands_and_one_zero_after_it)
{
	open_healthy_node();
	assert_value(finding_gauge(ENTITY_PORT, "a2", RULE_down), NAN);
	cards[2].state = DOWN;
	unplug(&cards[1]);
	after(1);
	assert_value(finding_gauge(ENTITY_PORT, "a2", RULE_down), 2);
	assert_value(finding_gauge(ENTITY_DEVICE, "a1", RULE_missing), 2);
	text_copy(cards[2].name, sizeof(cards[2].name), "b");
	after(1);
	assert_value(finding_gauge(ENTITY_PORT, "a2", RULE_down), 0);
	assert_value(finding_gauge(ENTITY_PORT, "b", RULE_down), 2);
	after(1);
	assert_null(derived(ENTITY_PORT, "a2", "1"));
	polls_close();
}

TEST(an_ethernet_counter_that_reads_zero_once_has_not_risen)
{
	open_node(NO_LINES);
	cards[2].link_layer = "Ethernet";
	for (unsigned poll = 0; poll < 3; poll++) {
		cards[2].link_downs = poll == 1 ? 0 : 5;
		assert_after(1, "");
	}
	cards[2].link_downs++;
	assert_after(1, "warning flapping a2");
	polls_close();
}

TEST(a_steady_trickle_of_errors_is_judged_by_the_hour)
{
	open_healthy_node();
	for (int minute = 0; minute < 300; minute++) {
		cards[1].damaged += 2;
		cards[2].damaged += 3;
		after(MINUTES(1));
		assert_true(entity_value(derived(ENTITY_PORT, "a1", "1"), PORT_HEALTH) <= 1);
	}
	assert_after(1, "critical link_errors a2, warning link_errors a1");
	polls_close();
}

TEST(a_rise_over_many_hours_counts_by_its_share)
{
	open_healthy_node();
	cards[0].damaged += 240;
	cards[1].damaged += 2880;
	cards[2].damaged += 2881;
	cards[3].link_downs += 48;
	assert_after(MINUTES(24 * 60),
		     "critical flapping a3, critical link_errors a2, warning link_errors a1");
	assert_string_equal(snapshot->findings.at[0].summary,
			    "a3:1 flapped 48 times within 24 hours");
	assert_string_equal(snapshot->findings.at[1].summary,
			    "a2:1 2881 damaged packets within 24 hours");
	assert_non_null(
		strstr(snapshot->findings.at[1].text, "24 hours, expected 10 an hour at most"));
	polls_close();
}

TEST(errors_while_a_link_fails_and_trains_do_not_count)
{
	open_healthy_node();
	cards[2].state = DOWN;
	cards[2].link_downs++;
	cards[2].damaged += 500;
	assert_notified("FAILURE a2-1 state");
	cards[2].state = PORT_STATE_ACTIVE;
	cards[2].damaged += 500;
	assert_notified("OKAY a2-1 state");
	assert_after(1, "warning flapping a2");
	polls_close();
}

TEST(a_link_down_that_was_told_is_not_told_again_as_a_flap)
{
	open_healthy_node();
	cards[2].state = DOWN;
	cards[2].link_downs++;
	assert_notified("FAILURE a2-1 state");
	cards[2].state = PORT_STATE_ACTIVE;
	assert_notified("OKAY a2-1 state");
	for (int poll = 0; poll < MINUTES(11); poll++)
		assert_notified("");
	cards[2].link_downs++;
	assert_notified("WARNING a2-1 health_flapping");
	polls_close();
}

TEST(a_finding_that_worsens_is_told_again)
{
	open_healthy_node();
	cards[2].damaged += 11;
	assert_notified("WARNING a2-1 health_link_errors");
	cards[2].damaged += 50;
	assert_notified("");
	cards[2].damaged += 60;
	assert_notified("FAILURE a2-1 health_link_errors");
	polls_close();
}

TEST(a_port_that_goes_from_down_to_init_has_not_recovered)
{
	open_healthy_node();
	cards[2].state = DOWN;
	assert_notified("FAILURE a2-1 state");
	cards[2].state = PORT_STATE_INIT;
	assert_notified("");
	cards[2].state = PORT_STATE_ACTIVE;
	assert_notified("OKAY a2-1 state");
	polls_close();
}

TEST(a_link_that_is_faster_but_still_slow_has_not_recovered)
{
	open_healthy_node();
	cards[2].gbps = 100;
	assert_notified("FAILURE a2-1 link_speed_bps");
	cards[2].gbps = 200;
	assert_notified("");
	cards[2].gbps = 400;
	assert_notified("OKAY a2-1 link_speed_bps");
	polls_close();
}

TEST(the_default_rate_of_a_failing_link_is_not_its_best)
{
	open_node(NO_LINES);
	for (int i = 0; i < CARDS; i++) {
		cards[i].link_layer = "Ethernet";
		cards[i].gbps = 25;
	}
	after(1);
	cards[2].gbps = 40;
	after(1);
	cards[2].state = DOWN;
	after(1);
	cards[2].state = PORT_STATE_ACTIVE;
	cards[2].gbps = 25;
	assert_after(1, "");
	polls_close();
}

TEST(alerts_outlast_a_reload_and_close_when_it_cures_them)
{
	open_healthy_node();
	cards[1].is_hung = true;
	cards[2].state = DOWN;
	assert_notified("FAILURE a1 responding, FAILURE a2-1 state");
	unplug(&cards[1]);
	unplug(&cards[2]);
	assert_notified("FAILURE a1 health_missing, FAILURE a2 health_missing");
	plug(&cards[1]);
	plug(&cards[2]);
	cards[2].state = PORT_STATE_ACTIVE;
	assert_notified("OKAY a1 responding, OKAY a2-1 state, OKAY a1 health_missing, "
			"OKAY a2 health_missing, WARNING a1 health_reset, WARNING a2 health_reset");
	polls_close();
}

TEST(a_renamed_adapter_takes_its_alert_along)
{
	open_healthy_node();
	cards[2].state = DOWN;
	assert_notified("FAILURE a2-1 state");
	text_copy(cards[2].name, sizeof(cards[2].name), "b");
	assert_notified("OKAY a2-1 state, FAILURE b-1 state");
	cards[2].state = PORT_STATE_ACTIVE;
	assert_notified("OKAY b-1 state");
	polls_close();
}

TEST(a_device_that_waits_for_a_thread_keeps_its_verdict_and_is_not_blamed)
{
	open_node(LINES("Expect", "4x400G"));
	cards[2].is_awaited = true;
	assert_notified("");
	assert_int_equal(snapshot->health, HEALTH_UNKNOWN);
	cards[2].is_awaited = false;
	assert_notified("");
	cards[2].is_awaited = true;
	assert_notified("");
	assert_int_equal(snapshot->health, HEALTH_FINE);
	polls_close();
}

TEST(a_hung_adapter_accounts_for_an_expected_port)
{
	open_node(LINES("Expect", "4x400G"));
	cards[1].is_hung = true;
	cards[2].gbps = 200;
	assert_after(1, "critical unresponsive a1, critical slow a2");
	polls_close();
}

TEST(a_bond_that_loses_a_member_is_a_warning)
{
	open_node(NO_LINES);
	cards[2].bond_links = cards[2].bond_links_up = 2;
	assert_after(1, "");
	cards[2].bond_links_up = 1;
	cards[2].gbps = 200;
	cards[2].link_downs++;
	assert_after(1, "warning bond a2");
	cards[2].bond_links_up = 2;
	assert_after(MINUTES(10), "warning slow a2");
	cards[2].gbps = 400;
	assert_after(1, "");
	polls_close();
}

TEST(functions_that_merge_into_a_bond_are_not_missing)
{
	open_node(NO_LINES);
	text_copy(cards[1].pci, sizeof(cards[1].pci), "0000:00:00.1");
	after(1);
	unplug(&cards[1]);
	assert_after(1, "critical missing a1");
	unplug(&cards[0]);
	plug(&cards[0]);
	cards[0].bond_links = cards[0].bond_links_up = 2;
	cards[0].gbps = 800;
	assert_notified("OKAY a1 health_missing");

	unplug(&cards[0]);
	plug(&cards[0]);
	plug(&cards[1]);
	cards[0].bond_links = 0;
	cards[0].has_netdev = true;
	cards[0].gbps = 400;
	assert_after(1, "");
	polls_close();
}

TEST(a_bond_that_leaves_is_missing_though_its_card_has_another)
{
	open_node(NO_LINES);
	text_copy(cards[1].pci, sizeof(cards[1].pci), "0000:00:00.2");
	for (int i = 0; i < 2; i++)
		cards[i].bond_links = cards[i].bond_links_up = 2;
	after(1);
	unplug(&cards[1]);
	assert_after(1, "critical missing a1");
	polls_close();
}

TEST(a_port_that_leaves_its_bond_is_judged_by_its_own_speed)
{
	open_node(NO_LINES);
	cards[2].bond_links = 2;
	cards[2].bond_links_up = 1;
	cards[2].gbps = 800;
	assert_after(1, "warning bond a2");
	cards[2].bond_links = 0;
	cards[2].has_netdev = true;
	cards[2].gbps = 400;
	assert_after(1, "");
	cards[2].gbps = 200;
	assert_after(1, "critical slow a2");
	polls_close();
}

TEST(a_netdev_s_speed_is_not_compared_with_the_port_s_own_rate)
{
	open_node(NO_LINES);
	for (int i = 0; i < CARDS; i++)
		cards[i].gbps = 100;
	after(1);
	for (int i = 0; i < CARDS; i++) {
		cards[i].has_netdev = true;
		cards[i].gbps = 50;
	}
	assert_notified("");
	cards[2].has_netdev = false;
	cards[2].gbps = 25;
	assert_notified("");
	assert_int_equal(snapshot->health, HEALTH_FINE);
	cards[2].has_netdev = true;
	assert_notified("FAILURE a2-1 link_speed_bps");
	polls_close();
}

TEST(pausing_the_switch_for_over_half_the_time_and_storms_are_warnings)
{
	open_healthy_node();
	cards[1].tx_paused_percent = 50;
	cards[2].tx_paused_percent = 51;
	cards[3].pause_storms++;
	assert_after(1, "warning pause a2, warning pause a3");
	cards[2].tx_paused_percent = 0;
	assert_after(MINUTES(10) - 1, "warning pause a2, warning pause a3");
	assert_after(1, "");
	polls_close();
}

TEST(representors_planes_and_virtual_functions_raise_nothing)
{
	open_node(NO_LINES);
	cards[0].role = "representor";
	cards[1].role = "plane";
	cards[2].role = "vf";
	after(1);
	for (int i = 0; i < 3; i++) {
		cards[i].state = DOWN;
		cards[i].link_downs += 5;
	}
	assert_after(1, "");
	assert_true(entity_value(derived(ENTITY_PORT, "a0", "1"), PORT_HEALTH) == 0);
	assert_true(entity_value(derived(ENTITY_HOST, NULL, NULL), HOST_PORTS_ACTIVE) == 1);
	unplug(&cards[1]);
	unplug(&cards[2]);
	assert_after(1, "");
	polls_close();
}

TEST(a_finding_names_each_job_once_even_after_the_adapter_has_left)
{
	static const char *const jobs[] = { "4711", "47", "", "4711" };

	open_healthy_node();
	for (uint32_t i = 0; i < LENGTH(jobs); i++)
		poll_process(PROCESS(10 + i), "rank")->job = jobs[i];
	poll_pds(cards[2].key, PROCESS(10), PROCESS(11), PROCESS(12), PROCESS(13));
	cards[2].state = DOWN;
	after(1);
	assert_string_equal(snapshot->events.at[0].text,
			    "a2:1 is down, though it was up. Check the cable and the switch "
			    "port; seen since 00:16:42; jobs on it: 4711, 47");
	unplug(&cards[2]);
	after(1);
	assert_string_equal(snapshot->findings.at[0].text,
			    "a2 (0000:02:00.0) left at 00:16:42. See the kernel's log; "
			    "seen since 00:16:43; jobs on it: 4711, 47");
	polls_close();
}

TEST(only_so_many_absent_adapters_are_remembered)
{
	open_healthy_node();
	for (unsigned round = 0; round < 3 * LIMIT_ABSENT_ADAPTERS; round++) {
		unplug(&cards[2]);
		plug(&cards[2]);
		snprintf(cards[2].name, sizeof(cards[2].name), "b%u", round);
		snprintf(cards[2].pci, sizeof(cards[2].pci), "0001:%02x:00.0", round);
		poll_batch(&discovery_collector, 0);
		poll_batch(&pci_bus_collector, 0);
		read_card(&cards[2]);
		snapshot = poll_derive();
	}
	assert_int_equal(snapshot->findings.count, LIMIT_ABSENT_ADAPTERS);
	assert_int_equal(remembered.records.adapters.count, CARDS + LIMIT_ABSENT_ADAPTERS);
	polls_close();
}

TEST(the_records_come_back_whole_from_their_text)
{
	struct since since = { "boot", 1, .epoch_ns = 2 }, read = { 0 };
	struct records *records = &remembered.records;

	open_healthy_node();
	text_copy(cards[1].name, sizeof(cards[1].name), "a %\n\xff=,");
	for (int i = 0; i < 2; i++) {
		cards[2].link_downs++;
		after(MINUTES(10));
	}
	unplug(&cards[1]);
	after(1);

	char *text = since_format(&since, records);

	records_free(records);
	assert_int_equal(since_parse(text, &read, records), 0);
	cards[2].link_downs++;
	cards[3].gbps = 200;
	assert_after(1, "critical missing a %\n\xff=,, critical slow a3, critical flapping a2");
	free(text);
	since_free(&read);
	polls_close();
}

TEST(every_uncorrectable_error_in_a_record_of_0_2_0_is_grave)
{
	static const char body[] =
		"rdmastat-since 1\n"
		"run boot=b time=9 epoch=9\n"
		"adapter name=a seen=9 uncorrectable.read=9 uncorrectable.total=1 "
		"uncorrectable.rose=9 uncorrectable.hour=1\n";
	struct since since = { 0 };
	struct records records = { 0 };
	char text[2 * sizeof(body)];

	snprintf(text, sizeof(text), "%send %" PRIu64 "\n", body, hash_bytes(body, strlen(body)));
	assert_int_equal(since_parse(text, &since, &records), 0);

	const struct history *grave =
		table_find(&records.adapters.at->past.histories, DEVICE_PCIE_GRAVE_ERRORS);

	assert_true(grave && grave->rose_ns == 9);
	since_free(&since);
	records_free(&records);
}

GROUP(CASE(three_link_downs_are_critical_only_within_an_hour),
      CASE(critical_damage_is_a_warning_for_a_day_and_can_come_again),
      CASE(a_check_that_drains_holds_damage_beyond_the_day),
      CASE(a_rule_has_a_gauge_while_its_finding_stands_and_one_zero_after_it),
      CASE(an_ethernet_counter_that_reads_zero_once_has_not_risen),
      CASE(a_steady_trickle_of_errors_is_judged_by_the_hour),
      CASE(a_rise_over_many_hours_counts_by_its_share),
      CASE(errors_while_a_link_fails_and_trains_do_not_count),
      CASE(a_link_down_that_was_told_is_not_told_again_as_a_flap),
      CASE(a_finding_that_worsens_is_told_again),
      CASE(a_port_that_goes_from_down_to_init_has_not_recovered),
      CASE(a_link_that_is_faster_but_still_slow_has_not_recovered),
      CASE(the_default_rate_of_a_failing_link_is_not_its_best),
      CASE(alerts_outlast_a_reload_and_close_when_it_cures_them),
      CASE(a_renamed_adapter_takes_its_alert_along),
      CASE(a_device_that_waits_for_a_thread_keeps_its_verdict_and_is_not_blamed),
      CASE(a_hung_adapter_accounts_for_an_expected_port),
      CASE(a_bond_that_loses_a_member_is_a_warning),
      CASE(functions_that_merge_into_a_bond_are_not_missing),
      CASE(a_bond_that_leaves_is_missing_though_its_card_has_another),
      CASE(a_port_that_leaves_its_bond_is_judged_by_its_own_speed),
      CASE(a_netdev_s_speed_is_not_compared_with_the_port_s_own_rate),
      CASE(pausing_the_switch_for_over_half_the_time_and_storms_are_warnings),
      CASE(representors_planes_and_virtual_functions_raise_nothing),
      CASE(a_finding_names_each_job_once_even_after_the_adapter_has_left),
      CASE(only_so_many_absent_adapters_are_remembered),
      CASE(the_records_come_back_whole_from_their_text),
      CASE(every_uncorrectable_error_in_a_record_of_0_2_0_is_grave))
