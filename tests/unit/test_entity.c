/* Entities grow, and those of several collectors merge into one. */
#include "collect/device/identity.h"
#include "collect/netdev/netdev.h"
#include "polls.h"

#define MANY 3000

extern const struct collector platform_collector, memory_collector;

static struct metric counters[MANY];
static char names[MANY][NUMBER_SIZE];

/* They take turns, so each array grows with the other entity's right behind it in the arena. */
static void fill(struct entity *const entities[2], uint64_t scale)
{
	for (size_t i = 0; i < MANY; i++) {
		text_put_u64(names[i], i);
		counters[i] =
			(struct metric){ names[i], .id = METRIC_COUNT, .kind = METRIC_COUNTER };
		for (size_t which = 0; which < 2; which++) {
			entity_add_number(entities[which], names[i], i + which);
			entity_add_reading(entities[which],
					   (struct reading){ &counters[i], NAN,
							     .total = scale * (i + which) });
		}
	}
}

TEST(thousands_of_labels_and_readings_reach_the_snapshot)
{
	polls_open(LINES("ExcludeMetric", "health"), false);
	poll_device(1, "a");
	for (uint64_t poll = 1; poll <= 2; poll++) {
		struct batch *batch = poll_batch(&ports_collector, 1);

		fill((struct entity *[]){ batch_numbered(batch, ENTITY_PORT, "port", 1),
					  batch_numbered(batch, ENTITY_PORT, "port", 2) },
		     poll);
		poll_derive();
	}
	for (size_t which = 0; which < 2; which++) {
		const struct entity *port = derived(ENTITY_PORT, "a", which ? "2" : "1");

		assert_int_equal(port->labels.count, 2 + MANY);
		assert_int_equal(port->readings.count, MANY);
		for (size_t i = 0; i < MANY; i++) {
			assert_string_equal(port->labels.at[2 + i].name, names[i]);
			assert_int_equal(port->labels.at[2 + i].number, i + which);
			assert_ptr_equal(port->readings.at[i].metric, &counters[i]);
			assert_value(port->readings.at[i].value, (double)(i + which));
		}
	}
	polls_close();
}

TEST(two_collectors_of_a_port_make_one_entity_whose_readings_keep_their_times)
{
	polls_open(NO_LINES, false);
	poll_device(1, "a");
	poll_count(poll_port(1), TX_BYTES, 5);

	struct batch *netdev = poll_batch(&netdev_collector, 1);

	netdev->finished_ns += 350 * MS_NS;
	poll_count(batch_numbered(netdev, ENTITY_PORT, "port", 1), RX_PAUSE, 6);
	poll_derive();

	const struct entity *port = derived(ENTITY_PORT, "a", "1");

	assert_int_equal(port->labels.count, 2);
	assert_int_equal(entity_reading(port, TX_BYTES)->time_ns, port->time_ns);
	assert_int_equal(entity_reading(port, RX_PAUSE)->time_ns, port->time_ns + 350 * MS_NS);
	polls_close();
}

TEST(of_two_labels_with_one_name_the_earlier_collectors_stands)
{
	polls_open(NO_LINES, false);
	entity_add_text(batch_entity(poll_batch(&memory_collector, 0), ENTITY_HOST), "x", "later");
	entity_add_text(batch_entity(poll_batch(&platform_collector, 0), ENTITY_HOST), "x",
			"earlier");
	poll_derive();
	assert_int_equal(derived(ENTITY_HOST, NULL, NULL)->labels.count, 1);
	assert_string_equal(derived(ENTITY_HOST, NULL, NULL)->labels.at[0].text, "earlier");
	polls_close();
}

TEST(an_old_batch_gives_the_devices_labels_and_no_reading)
{
	polls_open(NO_LINES, false);
	poll_device(1, "a");
	poll_count(poll_port(1), TX_BYTES, 5);

	struct entity *device = batch_entity(poll_batch(&identity_collector, 1), ENTITY_DEVICE);

	entity_add_text(device, "driver", "mlx5_core");
	entity_add_gauge(device, DEVICE_QP, 3);
	poll_derive();
	assert_value(derived_value("a", NULL, DEVICE_QP), 3);
	poll_derive();
	assert_non_null(entity_label(derived(ENTITY_DEVICE, "a", NULL), "driver"));
	assert_value(derived_value("a", NULL, DEVICE_QP), NAN);
	assert_null(derived(ENTITY_PORT, "a", "1"));
	polls_close();
}

TEST(what_is_not_selected_still_feeds_what_is)
{
	polls_open(LINES("Metric", "tx_percent"), false);
	poll_device(1, "a");
	for (uint64_t poll = 0; poll < 2; poll++) {
		struct entity *port = poll_port(1);

		poll_count(port, TX_BYTES, poll * 250);
		entity_add_gauge(port, PORT_LINK_SPEED_BPS, 8000);
		poll_derive();
	}
	assert_int_equal(derived(ENTITY_PORT, "a", "1")->readings.count, 1);
	assert_value(derived_value("a", "1", PORT_TX_PERCENT), 25);
	polls_close();
}

GROUP(CASE(thousands_of_labels_and_readings_reach_the_snapshot),
      CASE(two_collectors_of_a_port_make_one_entity_whose_readings_keep_their_times),
      CASE(of_two_labels_with_one_name_the_earlier_collectors_stands),
      CASE(an_old_batch_gives_the_devices_labels_and_no_reading),
      CASE(what_is_not_selected_still_feeds_what_is))
