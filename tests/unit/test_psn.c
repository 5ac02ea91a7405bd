/* Counting packets from the sequence numbers in two dumps. */
#include "collect/res/psn.h"
#include "tables/states.h"
#include "unit.h"

#define ONE owner_of(1, 1)
#define TWO owner_of(2, 2)
#define INEXACT UINT64_MAX

static struct arena arena;
static struct psn_dump dump;
static struct psn_rises rises;
static uint64_t device_packets;
/* The first is ONE's, and the second TWO's. One in the state 0 is not listed. */
static struct resource qps[2];

static void dump_after(uint64_t packets)
{
	struct psn_dump earlier = dump;

	device_packets += packets;
	dump = (struct psn_dump){ .packets_before = device_packets,
				  .packets_after = device_packets,
				  .time_ns = earlier.time_ns + 1,
				  .is_valid = true };
	psn_dump_add(&dump, &arena, &qps[0], ONE);
	psn_dump_add(&dump, &arena, &qps[1], TWO);
	rises = psn_compare(&arena, &earlier, &dump);
}

static void begin(void)
{
	arena_free(&arena);
	dump = (struct psn_dump){ 0 };
	for (uint32_t i = 0; i < LENGTH(qps); i++)
		qps[i] = (struct resource){ RES_QP,
					    HAS_SQ_PSN | HAS_RQ_PSN,
					    .id = 10 + i,
					    .parent = 1,
					    .rqpn = 20,
					    .sq_psn = PSN_RANGE - 5,
					    .rq_psn = 1000,
					    .type = QP_TYPE_RC,
					    .state = QP_STATE_RTS };
	dump_after(1000);
}

static void step(struct resource *qp, int32_t sq, int32_t rq)
{
	qp->sq_psn = (qp->sq_psn + (uint32_t)sq) % PSN_RANGE;
	qp->rq_psn = (qp->rq_psn + (uint32_t)rq) % PSN_RANGE;
}

static uint64_t counted(owner_id owner)
{
	const struct owner_packets *packets = find_keyed(&rises.owners, owner);

	assert_non_null(packets);
	return !packets || packets->is_inexact ? INEXACT : packets->sq_pkts + packets->rq_pkts;
}

TEST(numbers_count_through_zero_up_to_the_limit_of_a_wrap)
{
	const uint32_t most = PSN_RANGE - PSN_LONGEST_RESEND - 1;

	begin();
	assert_int_equal(counted(ONE), INEXACT);
	step(&qps[0], 30, 7);
	dump_after(37);
	assert_int_equal(rises.owners.at[0].sq_pkts, 30);
	assert_int_equal(rises.owners.at[0].rq_pkts, 7);
	assert_int_equal(counted(TWO), 0);
	assert_true(rises.shows_motion && rises.device_packets == 37);

	step(&qps[0], (int32_t)most, 0);
	dump_after(most);
	assert_int_equal(counted(ONE), most);
	step(&qps[0], 1, 0);
	dump_after(most + 1);
	assert_true(counted(ONE) == INEXACT && counted(TWO) == INEXACT && rises.may_have_wrapped);
	assert_true(!rises.owners.at[0].has_stood_still && rises.owners.at[1].has_stood_still);
}

TEST(a_resend_is_counted_neither_backwards_nor_twice)
{
	static const struct {
		int32_t step;
		uint64_t count;
	} dumps[] = { { -40, INEXACT }, { 30, INEXACT }, { 0, 0 }, { -5, INEXACT },
		      { 14, INEXACT },	{ 1, INEXACT },	 { 9, 9 } };

	begin();
	for (size_t i = 0; i < LENGTH(dumps); i++) {
		step(&qps[0], dumps[i].step, 0);
		step(&qps[1], 0, 3);
		dump_after(100);
		assert_int_equal(counted(ONE), dumps[i].count);
		assert_int_equal(counted(TWO), 3);
	}
}

TEST(a_qp_that_was_reset_replaced_or_destroyed_spoils_only_its_owners_count)
{
	enum {
		JUMP,
		FAR_BACK,
		RQ_BACK,
		NEW_PEER,
		NEW_PD,
		NEW_NUMBER,
		ONLY_RTR,
		GONE,
		CHANGES
	};

	for (int change = 0; change < CHANGES; change++) {
		begin();
		step(&qps[0],
		     change == JUMP	  ? 101
		     : change == FAR_BACK ? -100000
					  : 1,
		     -(change == RQ_BACK));
		qps[0].rqpn += change == NEW_PEER;
		qps[0].parent += change == NEW_PD;
		qps[0].id -= change == NEW_NUMBER;
		qps[0].state = change == ONLY_RTR ? QP_STATE_RTR
			       : change == GONE	  ? 0
						  : QP_STATE_RTS;
		step(&qps[1], 3, 0);
		dump_after(100);
		assert_int_equal(counted(ONE), INEXACT);
		assert_int_equal(counted(TWO), 3);
		if (change == GONE)
			continue;
		step(&qps[0], 0, 2);
		dump_after(100);
		assert_int_equal(counted(ONE), 2);
	}
}

TEST(on_a_quiet_device_a_new_qp_has_missed_nothing_but_numbers_may_not_move)
{
	begin();
	qps[0].id = 99;
	step(&qps[1], 1, 0);
	dump_after(0);
	assert_int_equal(counted(ONE), 0);
	assert_int_equal(counted(TWO), INEXACT);
}

TEST(owners_cannot_together_have_more_than_the_device_moved)
{
	begin();
	step(&qps[0], 60, 0);
	step(&qps[1], 0, 60);
	dump_after(100);
	assert_true(counted(ONE) == INEXACT && counted(TWO) == INEXACT);
	assert_true(rises.is_ahead && !rises.shows_motion);
}

TEST(cleared_port_counters_bound_nothing)
{
	begin();
	step(&qps[0], 1, 0);
	device_packets = 0;
	dump_after(10);
	assert_int_equal(counted(ONE), INEXACT);
}

TEST(a_qp_in_error_keeps_its_last_packets_and_datagrams_count_for_nobody)
{
	begin();
	qps[1].type = QP_TYPE_DRIVER;
	dump_after(0);
	qps[0].state = QP_STATE_ERR;
	step(&qps[0], 5, 0);
	step(&qps[1], 5, 0);
	dump_after(10);
	assert_int_equal(counted(ONE), 5);
	assert_null(find_keyed(&rises.owners, TWO));
	arena_free(&arena);
}

GROUP(CASE(numbers_count_through_zero_up_to_the_limit_of_a_wrap),
      CASE(a_resend_is_counted_neither_backwards_nor_twice),
      CASE(a_qp_that_was_reset_replaced_or_destroyed_spoils_only_its_owners_count),
      CASE(on_a_quiet_device_a_new_qp_has_missed_nothing_but_numbers_may_not_move),
      CASE(owners_cannot_together_have_more_than_the_device_moved),
      CASE(cleared_port_counters_bound_nothing),
      CASE(a_qp_in_error_keeps_its_last_packets_and_datagrams_count_for_nobody))
