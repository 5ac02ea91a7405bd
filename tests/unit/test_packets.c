/* A job's packets over several ranks and devices, whose dumps do not come on every poll. */
#include "polls.h"

#define RANK PROCESS(10)
#define HELPER PROCESS(11)
/* A device moves this many packets between two polls, of which each owner sends a tenth. */
#define PACKETS UINT64_C(1000)

static struct {
	uint64_t dumps, last_poll;
} devices[3];

static void open_job(void)
{
	polls_open(LINES("GroupBy", "job", "PacketShares", "true"), false);
	memset(devices, 0, sizeof(devices));
}

static void count_ports(uint64_t device, const owner_id *owners)
{
	struct entity *port;

	poll_device(device, device == 1 ? "a" : "b");
	port = poll_port(device);
	poll_count(port, TX_PKTS, this_poll.number * PACKETS);
	poll_count(port, RX_PKTS, 0);
	poll_pds_of(device, owners);
	for (; *owners; owners++)
		poll_process(*owners, "rank")->job = "1";
}

static struct packet_shares *dump(uint64_t device, const owner_id *owners)
{
	count_ports(device, owners);

	struct res_qps_batch *batch = poll_dump(device);
	struct packet_shares *shares = &batch->shares;
	uint64_t polls = this_poll.number - devices[device].last_poll;

	batch->ports_packets = this_poll.number * PACKETS;
	*shares = (struct packet_shares){ ++devices[device].dumps, .is_proven = true,
					  .psns.time_ns = this_poll.began_ns,
					  .counted = { .device_packets = (double)(polls * PACKETS),
						       .span_ns = polls * SECOND_NS } };
	for (; *owners; owners++)
		arena_add(&batch->batch.arena, &shares->counted.owners,
			  (struct owner_packets){ *owners, polls * PACKETS / 10, .has_qps = true });
	shares->window = shares->counted;
	devices[device].last_poll = this_poll.number;
	return shares;
}

#define OWNERS_ARE(...) ((const owner_id[]){ __VA_ARGS__, 0 })

static double total(void)
{
	poll_derive();

	const struct reading *reading = derived_reading("1", NULL, GROUP_SQ_PKTS);

	return reading ? (double)reading->total : NAN;
}

TEST(a_rank_that_leaves_with_its_last_packets_restarts_its_jobs_count)
{
	static const double totals[] = { NAN, 200, 400, NAN, 0, 100 };

	open_job();
	for (size_t i = 0; i < LENGTH(totals); i++) {
		dump(1, OWNERS_ARE(RANK, i < 3 ? HELPER : 0));
		assert_value(total(), totals[i]);
		assert_value(derived_value("1", NULL, GROUP_PACKET_SHARE_PERCENT), isnan(totals[i])
											   ? NAN
										   : i < 3 ? 20
											   : 10);
	}
	polls_close();
}

TEST(a_dump_that_no_report_took_is_a_gap)
{
	open_job();
	for (int i = 0; i < 2; i++) {
		dump(1, OWNERS_ARE(RANK));
		total();
	}
	devices[1].dumps++;
	dump(1, OWNERS_ARE(RANK));
	assert_value(total(), NAN);
	polls_close();
}

TEST(a_gap_lasts_until_the_next_dump)
{
	open_job();
	for (int i = 0; i < 3; i++) {
		dump(1, OWNERS_ARE(RANK))->counted.owners.at->is_inexact = i == 2;
		total();
	}
	count_ports(1, OWNERS_ARE(RANK));
	assert_value(total(), NAN);
	polls_close();
}

TEST(two_devices_that_are_dumped_in_turn_give_the_sum_of_their_rates)
{
	open_job();
	for (uint64_t poll = 0; poll < 12; poll++) {
		dump(1 + poll % 2, OWNERS_ARE(RANK));
		count_ports(2 - poll % 2, OWNERS_ARE(RANK));
		total();
		if (poll < 5)
			continue;
		assert_value(derived_value("1", NULL, GROUP_SQ_PKTS), 200);
		assert_value(derived_value("1", NULL, GROUP_PACKET_SHARE_PERCENT), 10);
		assert_value(derived_value("1", poll % 2 ? "b" : "a", GROUP_SQ_PKTS), 100);
		assert_null(derived_reading("1", poll % 2 ? "a" : "b", GROUP_SQ_PKTS));
	}
	polls_close();
}

TEST(the_last_rate_of_a_device_that_hangs_does_not_go_on_in_the_total)
{
	open_job();
	for (int poll = 0; poll < 6; poll++) {
		dump(1, OWNERS_ARE(RANK));
		if (poll < 3)
			dump(2, OWNERS_ARE(RANK));
		else
			poll_hang(&ports_collector, 2);
		assert_int_equal(!isnan(total()), poll == 1 || poll == 2);
	}
	assert_value(derived_value("1", "a", GROUP_SQ_PKTS), 100);
	polls_close();
}

TEST(a_device_whose_numbers_stand_still_leaves_no_total)
{
	open_job();
	for (int poll = 0; poll < 4; poll++) {
		dump(1, OWNERS_ARE(RANK));
		dump(2, OWNERS_ARE(RANK))->is_proven = false;
		assert_value(total(), NAN);
		assert_null(derived_reading("1", NULL, GROUP_PACKET_SHARE_PERCENT));
	}
	assert_value(derived_value("1", "a", GROUP_SQ_PKTS), 100);
	polls_close();
}

TEST(a_job_with_datagram_qps_is_not_called_idle_for_its_numbers)
{
	for (int has_datagrams = 0; has_datagrams < 2; has_datagrams++) {
		open_job();
		for (int poll = 0; poll < 4; poll++) {
			*dump(1, OWNERS_ARE(RANK))->counted.owners.at =
				(struct owner_packets){ RANK, .has_qps = true,
							.has_uncounted = has_datagrams,
							.has_stood_still = true };
			total();
		}
		assert_value(derived_value("1", NULL, GROUP_IDLE_SECONDS), has_datagrams ? 0 : 3);
		polls_close();
	}
}

GROUP(CASE(a_rank_that_leaves_with_its_last_packets_restarts_its_jobs_count),
      CASE(a_dump_that_no_report_took_is_a_gap), CASE(a_gap_lasts_until_the_next_dump),
      CASE(two_devices_that_are_dumped_in_turn_give_the_sum_of_their_rates),
      CASE(the_last_rate_of_a_device_that_hangs_does_not_go_on_in_the_total),
      CASE(a_device_whose_numbers_stand_still_leaves_no_total),
      CASE(a_job_with_datagram_qps_is_not_called_idle_for_its_numbers))
