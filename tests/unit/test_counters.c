#include <math.h>

#include "base/clock.h"
#include "collect/counters.h"
#include "collect/port/peak_rate.h"
#include "configure.h"
#include "tables/traits.h"

static struct env env;
static struct counters counters;
static struct arena arena;

static void open_port(const char *const *lines)
{
	struct config config = configured(lines, false);

	env_init(&env, &config);
	counters = (struct counters){ .env = &env };
}

static void close_port(void)
{
	counters_free(&counters);
	env_free(counters.env);
	arena_free(&arena);
}

static struct counter *have(const char *name, enum counter_origin origin, uint64_t value)
{
	struct counter *counter;

	assert_int_equal(counters_add(&counters, name, origin, &counter), 0);
	counter_set(&counters, counter, value);
	return counter;
}

/* Takes a sample of the port, and finds @name in it. */
static const struct reading *sampled(const char *name)
{
	struct entity port = { .arena = &arena };

	assert_int_equal(counters_plan(&counters), 0);
	counters_report(&counters, &port);
	vec_each(reading, &port.readings)
		if (strcmp(reading->metric->name, name) == 0)
			return reading;
	return NULL;
}

TEST(every_row_of_the_table_gives_its_sum)
{
	for (const struct alias *row = aliases; row < aliases + alias_count; row++) {
		uint64_t sum = 0;

		assert_true(!row->may_be_dead ||
			    (row[1].common == row->common && !row[1].terms[1]));
		open_port(NO_LINES);
		for (size_t i = 0; i < ALIAS_TERMS && row->terms[i]; i++)
			sum += have(row->terms[i], FROM_DRIVER, 1000 + i)->value;
		assert_int_equal(sampled(metrics[row->common].name)->total, sum * row->scale);
		counters_find(&counters, row->terms[0])->present = false;
		assert_null(sampled(metrics[row->common].name));
		close_port();
	}
}

TEST(sources_are_preferred_in_order)
{
	static const struct {
		const char *name;
		enum counter_origin origin;
		uint64_t bytes;
	} sources[] = { { "tx_bytes", FROM_DRIVER, 1 },
			{ "TxWords", FROM_DRIVER, 8 },
			{ "port_xmit_data_64", FROM_EXTENDED, 12 },
			{ "port_xmit_data", FROM_STANDARD, 16 },
			{ "rdma_tx_bytes", FROM_DRIVER, 5 } };

	for (size_t best = 0; best < LENGTH(sources); best++) {
		open_port(NO_LINES);
		for (size_t i = best; i < LENGTH(sources); i++)
			have(sources[i].name, sources[i].origin, i + 1);
		assert_int_equal(sampled("tx_bytes")->total, sources[best].bytes);
		close_port();
	}
}

TEST(a_source_stays_once_chosen)
{
	open_port(NO_LINES);
	have("port_xmit_data", FROM_STANDARD, 1000);
	assert_int_equal(sampled("port_xmit_data")->total, 4000);
	have("tx_bytes_cnt", FROM_DRIVER, 7);
	assert_int_equal(sampled("tx_bytes")->total, 4000);
	close_port();
}

TEST(a_wide_counter_that_is_dead_loses_at_the_first_traffic)
{
	for (uint64_t wide = 0; wide < 2; wide++) {
		open_port(NO_LINES);
		have("port_xmit_packets_64", FROM_EXTENDED, 0);
		have("port_xmit_packets", FROM_STANDARD, 0);
		assert_int_equal(sampled("tx_pkts")->total, 0);
		have("port_xmit_packets_64", FROM_EXTENDED, wide);
		have("port_xmit_packets", FROM_STANDARD, 5);
		assert_int_equal(sampled("tx_pkts")->total, wide ? 1 : 5);
		have("port_xmit_packets_64", FROM_EXTENDED, 9);
		assert_int_equal(sampled("tx_pkts")->total, wide ? 9 : 5);
		close_port();
	}
}

TEST(one_failed_read_does_not_choose_the_source)
{
	open_port(NO_LINES);
	have("port_xmit_data_64", FROM_EXTENDED, 0)->present = false;
	have("port_xmit_data", FROM_STANDARD, UINT32_MAX);
	assert_null(sampled("tx_bytes"));
	have("port_xmit_data_64", FROM_EXTENDED, UINT64_C(1) << 40);
	assert_int_equal(sampled("tx_bytes")->total, UINT64_C(1) << 42);
	close_port();
}

TEST(ceilings_are_those_of_the_standard_counters)
{
	open_port(NO_LINES);
	have("link_downed", FROM_DRIVER, 255); /* rxe's own, of 64 bits */
	have("port_xmit_discards", FROM_STANDARD, 65535);
	have("symbol_error", FROM_STANDARD, 65534);
	have("port_rcv_data", FROM_STANDARD, UINT32_MAX);
	assert_false(sampled("link_downed")->is_saturated || sampled("symbol_error")->is_saturated);
	assert_true(sampled("port_xmit_discards")->is_flagged &&
		    sampled("port_rcv_data")->is_flagged);
	assert_true(sampled("tx_drops")->is_saturated && !sampled("tx_drops")->is_flagged);
	have("unicast_xmit_packets", FROM_STANDARD, 1);
	assert_false(sampled("port_rcv_data")->is_saturated);
	close_port();
}

TEST(only_what_the_selection_needs_is_read)
{
	open_port(LINES("Metric", "tx_drops"));
	have("port_xmit_discards", FROM_STANDARD, 65535);
	have("symbol_error", FROM_STANDARD, 1);
	have("out_of_buffer", FROM_DRIVER, 1);
	assert_true(sampled("tx_drops")->is_flagged && sampled("port_xmit_discards")->is_hidden);
	assert_false(counters.needs_driver || counters_find(&counters, "symbol_error")->needed);
	close_port();
}

TEST(names_tell_gauges_settings_and_invalid_values)
{
	struct counter *lifespan;

	open_port(NO_LINES);
	have("active_qps", FROM_DRIVER, 3);
	have("rx_rdma_ucast_bytes", FROM_DRIVER, UINT64_MAX);
	have("state", FROM_DRIVER, UINT64_MAX);
	assert_int_equal(counters_add(&counters, "lifespan", FROM_DRIVER, &lifespan), 0);
	assert_null(lifespan);
	assert_true(has_trait("RxICrcErr,32", TRAIT_ERRORS) && has_trait("send_err", TRAIT_ERRORS));
	assert_true(has_trait("rx_icrc_encapsulated", TRAIT_ERRORS) &&
		    has_trait("missing_resp", TRAIT_ERRORS));
	assert_false(has_trait("ack_deferred", TRAIT_ERRORS) ||
		     has_trait("rdma_sends", TRAIT_ERRORS));
	assert_int_equal(sampled("active_qps")->metric->kind, METRIC_GAUGE);
	assert_null(sampled("rx_bytes"));
	assert_string_not_equal(sampled("state")->metric->ident, "state");
	close_port();
}

TEST(a_set_lacks_what_only_the_port_counts)
{
	for (int is_set = 0; is_set < 2; is_set++) {
		struct nldev_counter cnps = { .name = "np_cnp_sent", .has_value = true };

		open_port(NO_LINES);
		counters.purpose = is_set ? FOR_QP_COUNTERS : FOR_REPORT;
		assert_int_equal(counters_take(&counters, &cnps), 0);
		assert_int_equal(sampled("cnp_sent") == NULL, is_set);
		close_port();
	}
}

TEST(a_read_that_was_held_up_invents_no_burst)
{
	/* A byte every nanosecond. The first read took its value at once, and then lost 9 ms. */
	const struct stamped held_up = { 0, 0, 9 * MS_NS }, prompt = { 0, 0, 0 };
	const struct stamped later = { 10 * MS_NS, 10 * MS_NS, 10 * MS_NS };
	const struct stamped slow = { 10 * MS_NS, 10 * MS_NS, 19 * MS_NS };

	assert_true(peak_bps(&prompt, &later, 0) == 8e9);
	assert_true(peak_bps(&held_up, &later, 0) <= 8e9 * 1.0501);
	/* Where every read is that slow, nothing is blurred. */
	assert_true(peak_bps(&held_up, &slow, 9 * MS_NS) == 8e9);
	assert_true(isnan(peak_bps(&later, &(struct stamped){ 1, 20 * MS_NS, 20 * MS_NS }, 0)));
}

/* Plays a poll in which the port's one file holds @value. Returns true if it was read. */
static bool is_read(const char *name, uint64_t value, bool is_slow_poll)
{
	struct counter *counter = counters_find(&counters, name);

	counters_begin_poll(&counters, is_slow_poll);
	if (counter->stands)
		return false;
	counter_set(&counters, counter, value);
	counter->time_ns = 1;
	return true;
}

TEST(a_counter_is_read_while_it_moves_and_stands_while_it_does_not)
{
	open_port(NO_LINES);
	have("port_xmit_data", FROM_STANDARD, 0);
	have("port_xmit_discards", FROM_STANDARD, 5)->time_ns = 1;
	assert_int_equal(counters_plan(&counters), 0);
	assert_true(is_read("port_xmit_discards", 5, false));
	assert_false(is_read("port_xmit_discards", 9, false));
	assert_int_equal(sampled("port_xmit_discards")->total, 5);
	assert_true(is_read("port_xmit_discards", 9, true));
	assert_true(counters.has_news);
	for (int second = 0; second < 60; second++)
		assert_true(is_read("port_xmit_discards", 9, false));
	assert_false(is_read("port_xmit_discards", 9, false));
	close_port();
}

TEST(one_counter_is_always_read_to_show_that_the_adapter_answers)
{
	open_port(NO_LINES);
	have("port_xmit_discards", FROM_STANDARD, 5)->time_ns = 1;
	assert_int_equal(counters_plan(&counters), 0);
	for (int poll = 0; poll < 5; poll++)
		assert_true(is_read("port_xmit_discards", 5, false));
	close_port();
}

/* In how many of twelve polls, none of them slow, a counter that does not move is read. */
static int reads_of(const char *name, const char *const *lines, bool is_ethernet)
{
	int reads = 0;

	open_port(lines);
	counters_set_kind(&counters, (struct port_kind){ .is_ethernet = is_ethernet });
	have("port_xmit_data", FROM_STANDARD, 0);
	have(name, FROM_STANDARD, 5)->time_ns = 1;
	assert_int_equal(counters_plan(&counters), 0);
	assert_true(is_read(name, 5, true));
	for (int poll = 0; poll < 12; poll++)
		reads += is_read(name, 5, false);
	close_port();
	return reads;
}

TEST(what_can_make_an_infiniband_port_critical_does_not_wait_for_a_slow_poll)
{
	static const struct {
		const char *name;
		int reads, lean_reads;
	} rows[] = { { "link_downed", 12, 12 },
		     { "symbol_error", 12, 0 },
		     { "port_rcv_errors", 4, 0 },
		     { "link_error_recovery", 6, 6 },
		     { "local_link_integrity_errors", 0, 0 } };

	for (size_t i = 0; i < LENGTH(rows); i++) {
		assert_int_equal(reads_of(rows[i].name, NO_LINES, false), rows[i].reads);
		assert_int_equal(reads_of(rows[i].name, LINES("Preset", "lean"), false),
				 rows[i].lean_reads);
		assert_int_equal(reads_of(rows[i].name, NO_LINES, true), 0);
	}
}

/* A new counter may have moved the others in memory, and planning anew may fail. */
TEST(no_common_name_is_looked_up_in_a_plan_that_is_out_of_date)
{
	open_port(NO_LINES);
	have("port_rcv_packets", FROM_STANDARD, 5)->time_ns = 1;
	assert_int_equal(counters_plan(&counters), 0);
	assert_true(is_read("port_rcv_packets", 6, false));
	assert_true(counters_have_moved(&counters, RX_PKTS));
	have("a_late_counter", FROM_DRIVER, 0);
	assert_false(counters_have_moved(&counters, RX_PKTS));
	assert_int_equal(counters_plan(&counters), 0);
	assert_true(counters_have_moved(&counters, RX_PKTS));
	close_port();
}

GROUP(CASE(what_can_make_an_infiniband_port_critical_does_not_wait_for_a_slow_poll),
      CASE(no_common_name_is_looked_up_in_a_plan_that_is_out_of_date),
      CASE(a_counter_is_read_while_it_moves_and_stands_while_it_does_not),
      CASE(one_counter_is_always_read_to_show_that_the_adapter_answers),
      CASE(every_row_of_the_table_gives_its_sum), CASE(sources_are_preferred_in_order),
      CASE(a_source_stays_once_chosen),
      CASE(a_wide_counter_that_is_dead_loses_at_the_first_traffic),
      CASE(one_failed_read_does_not_choose_the_source),
      CASE(ceilings_are_those_of_the_standard_counters),
      CASE(only_what_the_selection_needs_is_read),
      CASE(names_tell_gauges_settings_and_invalid_values),
      CASE(a_set_lacks_what_only_the_port_counts), CASE(a_read_that_was_held_up_invents_no_burst))
