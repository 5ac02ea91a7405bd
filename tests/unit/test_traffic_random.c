/*
 * Random hosts, on which jobs, daemons and bare PDs come and go while counters come late or hang.
 * Each interval's bytes must be one job's exclusive bytes or shared, never both and never lost.
 */
#include "polls.h"

#define JOBS 3
#define MOST_DEVICES 2
#define POLLS 2000
/* In a set of jobs, the bit after theirs. */
#define DOUBT (1U << JOBS)

#define BARE PROCESS(100)
#define DAEMON PROCESS(101)

static const char *const job_ids[JOBS] = { "0", "1", "2" };
static const enum metric_id kinds[] = { GROUP_EXCLUSIVE_TX_BYTES, GROUP_SHARED_TX_BYTES };

struct bytes {
	uint64_t of[JOBS][LENGTH(kinds)];
};

struct device {
	uint64_t key, total, read_total;
	unsigned present, seen; /* the jobs at the last poll, and since the bytes were last read */
	bool is_hung, is_prompt;
};

static owner_id rank_of(unsigned job, unsigned rank)
{
	return PROCESS(10 * job + rank + 1);
}

static void open_host(void)
{
	polls_open(LINES("GroupBy", "job", "IgnoreOwner", "mmfsd"), false);
	for (unsigned job = 0; job < JOBS; job++)
		for (unsigned rank = 0; rank < 2; rank++)
			poll_process(rank_of(job, rank), "rank")->job = job_ids[job];
	poll_process(BARE, "probe");
	poll_process(DAEMON, "mmfsd");
}

/* Lists the PDs of these jobs and of some bystanders. Returns the jobs, and any doubt. */
static unsigned list_pds(const struct device *device, unsigned jobs, uint64_t *seed)
{
	owner_id owners[2 * JOBS + 5] = { BARE, OWNER_KERNEL }, *next = owners + 2;
	bool has_unknown = seed && !random_below(seed, 30);

	for (unsigned job = 0; job < JOBS; job++)
		for (unsigned rank = 0; jobs >> job & 1 && rank < 2; rank++)
			if (!rank || (seed && random_below(seed, 2)))
				*next++ = rank_of(job, rank);
	if (seed && random_below(seed, 2))
		*next++ = DAEMON;
	if (has_unknown)
		*next = OWNER_UNKNOWN;
	poll_pds_of(device->key, owners);
	((struct res_pds_batch *)poll_result(&res_pds_collector, device->key)->batch)
		->pds.counts.at[0]
		.pd_users = 0;
	return jobs | (has_unknown ? DOUBT : 0);
}

static void expect(struct bytes *expected, unsigned seen, uint64_t amount)
{
	for (unsigned job = 0; job < JOBS; job++)
		if (seen >> job & 1)
			expected->of[job][seen != 1U << job] += amount;
}

/* One poll of a device. Without a @seed everybody has left, and nothing goes wrong. */
static void stir(struct device *device, uint64_t *seed, struct bytes *expected)
{
	enum {
		HANGS,
		IS_AWAITED,
		IS_LATE
	} fate = seed ? random_below(seed, 12) : IS_LATE + 1;
	unsigned before = device->present, jobs = seed ? before & ~DOUBT : 0;

	if (seed && !random_below(seed, 3))
		jobs = random_below(seed, 2) ? 1U << random_below(seed, JOBS)
					     : random_below(seed, DOUBT);
	poll_device(device->key, device->key == 1 ? "a" : "b");
	if (seed && this_poll.number > 1 && !random_below(seed, 30))
		device->present |= DOUBT; /* its PDs have not come */
	else
		device->present = list_pds(device, jobs, seed);
	device->total += 1 + (seed ? random_below(seed, 1000) : 0);
	device->seen |= device->present;
	device->is_prompt = fate > IS_LATE;
	if (this_poll.number > 1 && (fate == HANGS || (fate == IS_AWAITED && device->is_hung))) {
		poll_hang(&ports_collector, device->key);
		device->is_hung = true;
		device->seen = device->present |= DOUBT;
		return;
	}
	if (this_poll.number > 1 && fate == IS_AWAITED)
		return;
	poll_count(poll_port(device->key), TX_BYTES, device->total);
	if (this_poll.number > 1)
		expect(expected, device->seen, device->total - device->read_total);
	device->is_hung = false;
	device->read_total = device->total;
	device->seen = device->present;
	if (fate == IS_LATE && this_poll.number > 1) {
		poll_result(&ports_collector, device->key)->batch->started_ns -= 400 * MS_NS;
		device->seen |= before;
	}
}

/* Adds to @sums what each job's counters have risen by, as a store would see it. */
static void take_report(struct bytes *last, struct bytes *sums)
{
	poll_derive();
	for (unsigned job = 0; job < JOBS; job++) {
		const struct entity *group = derived(ENTITY_GROUP, job_ids[job], NULL);

		for (size_t kind = 0; group && kind < LENGTH(kinds); kind++) {
			const struct reading *reading = entity_reading(group, kinds[kind]);
			uint64_t *total = &last->of[job][kind];

			if (reading) {
				assert_true(reading->total >= *total);
				sums->of[job][kind] += reading->total - *total;
				*total = reading->total;
			}
			*total = group->departed ? 0 : *total;
		}
	}
	for (size_t kind = 0; kind < LENGTH(kinds); kind++) {
		const struct reading *bystanders = derived_reading("_none", NULL, kinds[kind]);

		assert_true(!bystanders || !bystanders->total);
		assert_null(derived_reading("_kernel", NULL, kinds[kind]));
	}
}

static void run_host(size_t device_count, uint64_t seed)
{
	struct device devices[MOST_DEVICES] = { { .key = 1 }, { .key = 2 } };
	struct bytes expected = { 0 }, last = { 0 }, sums = { 0 };

	open_host();
	for (int poll = 0; poll < POLLS + 3; poll++) {
		for (size_t i = 0; i < device_count; i++)
			stir(&devices[i], poll < POLLS ? &seed : NULL, &expected);
		take_report(&last, &sums);
		/* Otherwise a job's total may be waiting for a device. */
		if (devices[0].is_prompt && (device_count == 1 || devices[1].is_prompt))
			assert_memory_equal(&sums, &expected, sizeof(sums));
	}
	assert_memory_equal(&sums, &expected, sizeof(sums));
	for (unsigned job = 0; job < JOBS; job++) {
		assert_true(sums.of[job][0] && sums.of[job][1]);
		vec_each(group, &remembered.groups[BY_JOB].all)
			assert_string_not_equal(group->key, job_ids[job]);
	}
	polls_close();
}

TEST(each_intervals_bytes_are_one_jobs_or_shared_and_never_lost)
{
	for (uint64_t seed = 0; seed < 3; seed++)
		run_host(1, seed);
}

TEST(and_so_on_two_devices_whose_counters_come_at_different_times)
{
	for (uint64_t seed = 0; seed < 3; seed++)
		run_host(2, seed);
}

TEST(jobs_beyond_the_cap_give_their_bytes_to_other_once)
{
	polls_open(LINES("GroupBy", "job", "MaxGroups", "1"), false);
	for (unsigned job = 0; job < JOBS; job++)
		poll_process(rank_of(job, 0), "rank")->job = job_ids[job];
	poll_device(1, "a");
	for (uint64_t total = 0; total <= 100; total += 100) {
		poll_pds(1, rank_of(0, 0), rank_of(1, 0), rank_of(2, 0));
		poll_count(poll_port(1), TX_BYTES, total);
		poll_derive();
	}
	assert_int_equal(derived_reading("_other", NULL, GROUP_SHARED_TX_BYTES)->total, 100);
	assert_int_equal(derived_reading("_other", NULL, GROUP_EXCLUSIVE_TX_BYTES)->total, 0);
	polls_close();
}

GROUP(CASE(each_intervals_bytes_are_one_jobs_or_shared_and_never_lost),
      CASE(and_so_on_two_devices_whose_counters_come_at_different_times),
      CASE(jobs_beyond_the_cap_give_their_bytes_to_other_once))
