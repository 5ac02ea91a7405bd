/* Groups over random hosts, whose processes come and go from poll to poll. */
#include "derive/owners/members.h"
#include "map.h"
#include "polls.h"

#define DEVICES 3
#define PROCESSES 24
#define MAX_GROUPS 4

/* What one poll's groups must add up to. */
struct host {
	uint64_t qps[DEVICES], pinned_bytes;
};

static void look_up(uint32_t pid)
{
	static const char *const names[] = {
		"a", "b", "c", "d", "e", "f", "_kernel", "_other", ""
	};
	static const char *const ids[] = { "", "1", "2", "3", "4", "5", "6" };
	struct process_batch *process = poll_process(PROCESS(pid), names[pid % LENGTH(names)]);

	process->status = (struct proc_status){ .uid = pid % 5, .pinned_bytes = pid };
	process->cgroup = ids[pid % 3];
	process->job = ids[pid % 7];
	process->pod = ids[pid % 6];
	if (config_groups_by(this_poll.config, BY_USER))
		((struct text_batch *)poll_batch(&user_collector, pid % 5))->text =
			names[3 + pid % 5];
}

/* Pods 4 and 5 have no name. */
static void name_pods(void)
{
	struct pods_batch *batch = poll_batch(&pods_collector, 0);

	arena_add(&batch->batch.arena, &batch->pods, (struct pod){ "1", "a", "team" });
	arena_add(&batch->batch.arena, &batch->pods, (struct pod){ "2", "b", "team" });
	arena_add(&batch->batch.arena, &batch->pods, (struct pod){ "3", "c", "other" });
}

/* Fills a device at random, and marks the processes that are on it. */
static uint64_t stir_device(uint64_t device, uint64_t *seed, bool holds[PROCESSES + 1])
{
	struct res_qps_batch *dump = poll_dump(device);
	owner_id owners[PROCESSES + 3] = { 0 }, *next = owners;
	uint64_t qps = 0;

	for (uint32_t i = 0; i <= PROCESSES + 1; i++) {
		if (random_below(seed, 4))
			continue;
		*next = !i ? OWNER_KERNEL : i > PROCESSES ? OWNER_UNKNOWN : PROCESS(i);
		holds[owner_pid(*next)] = true;
		qps += poll_qps(dump, *next++, random_below(seed, 50))->objects;
	}
	poll_pds_of(device, owners);
	poll_port(device);
	return qps;
}

static struct host stir(uint64_t *seed)
{
	bool holds[PROCESSES + 1] = { false };
	struct host host = { 0 };

	for (size_t i = 0; i < DEVICES; i++) {
		poll_device(i, (char[]){ (char)('0' + i), '\0' });
		host.qps[i] = stir_device(i, seed, holds);
	}
	for (uint32_t pid = 1; pid <= PROCESSES; pid++) {
		poll_remove(PER_PROCESS, PROCESS(pid));
		if (!holds[pid])
			continue;
		if (random_below(seed, 10)) {
			look_up(pid);
			host.pinned_bytes += pid;
		} else {
			/* It has exited, and a child keeps its objects. */
			poll_process(PROCESS(pid), "")->exited_ns = this_poll.began_ns - 1;
		}
	}
	return host;
}

static uint64_t gauge_of(const struct entity *entity, enum metric_id id)
{
	const struct reading *reading = entity_reading(entity, id);

	return reading ? (uint64_t)reading->value : 0;
}

static void assert_adds_up(const struct host *host, const struct snapshot *report)
{
	uint64_t qps[DEVICES] = { 0 }, total = 0, pinned_bytes = 0, ordinary = 0;

	vec_each(each, &report->entities) {
		const struct entity *entity = *each;

		if (entity->kind == ENTITY_GROUP_DEVICE)
			qps[entity->keys[1][0] - '0'] += gauge_of(entity, GROUP_QP);
		if (entity->kind != ENTITY_GROUP)
			continue;
		total += gauge_of(entity, GROUP_QP);
		pinned_bytes += gauge_of(entity, GROUP_PINNED_BYTES);
		ordinary += !entity->departed && !key_is_special(entity->keys[0]);
	}
	assert_memory_equal(qps, host->qps, sizeof(qps));
	assert_int_equal(total, qps[0] + qps[1] + qps[2]);
	assert_int_equal(pinned_bytes, host->pinned_bytes);
	assert_true(ordinary <= MAX_GROUPS);
}

/* Each series of the last poll comes again, if only as its final 0; and none comes twice. */
static void assert_no_series_is_cut_off(struct map *live, const struct snapshot *report)
{
	struct map now = { 0 }, all = { 0 };
	size_t continued = 0;

	vec_each(each, &report->entities) {
		const struct entity *entity = *each;

		if (entity->kind != ENTITY_GROUP && entity->kind != ENTITY_GROUP_DEVICE)
			continue;

		uint64_t key = hash_mix(hash_mix(0, hash_text(entity->keys[0])),
					entity->keys[1] ? hash_text(entity->keys[1]) : 0);

		assert_int_equal(map_get(&all, key), 0);
		map_put(&all, key, 1);
		continued += map_get(live, key);
		if (!entity->departed) {
			map_put(&now, key, 1);
			continue;
		}
		assert_int_equal(map_get(live, key), 1);
		assert_true(entity_reading(entity, GROUP_QP)->value == 0);
	}
	assert_int_equal(continued, live->entries.count);
	map_free(&all);
	map_free(live);
	*live = now;
}

TEST(every_grouping_adds_up_and_ends_its_series_with_a_zero)
{
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		struct map live = { 0 };
		uint64_t seed = grouping;

		polls_open(LINES("MaxGroups", "4", "GroupBy", grouping_names[grouping]), false);
		if (grouping == BY_NAMESPACE)
			name_pods();
		for (int poll = 0; poll < 300; poll++) {
			struct host host = stir(&seed);
			const struct snapshot *report = poll_derive();

			assert_adds_up(&host, report);
			assert_no_series_is_cut_off(&live, report);
			assert_true(remembered.groups[grouping].all.count <= PROCESSES + 4);
		}
		map_free(&live);
		polls_close();
	}
}

TEST(two_keys_with_one_hash_are_two_groups_whichever_comes_or_goes_first)
{
	static const char *const names[] = { "7mohtcOFVz", "c1E51sSEyx" };
	/* A bit for each process that is there in a poll. */
	static const unsigned polls[] = { 3, 2, 2, 3, 1, 1, 3 };

	assert_int_equal(hash_text(names[0]), hash_text(names[1]));
	polls_open(LINES("GroupBy", "name"), false);
	poll_device(1, "a");
	for (size_t poll = 0; poll < LENGTH(polls); poll++) {
		struct res_qps_batch *dump = poll_dump(1);
		owner_id owners[3] = { 0 }, *next = owners;

		for (uint32_t i = 0; i < 2; i++) {
			poll_process(PROCESS(i + 1), names[i]);
			if (polls[poll] >> i & 1)
				poll_qps(dump, *next++ = PROCESS(i + 1), 10 + i);
		}
		poll_pds_of(1, owners);
		poll_derive();
		for (uint32_t i = 0; i < 2; i++)
			assert_value(derived_value(names[i], NULL, GROUP_QP),
				     polls[poll] >> i & 1	? 10.0 + i
				     : polls[poll - 1] >> i & 1 ? 0
								: NAN);
	}
	polls_close();
}

GROUP(CASE(two_keys_with_one_hash_are_two_groups_whichever_comes_or_goes_first),
      CASE(every_grouping_adds_up_and_ends_its_series_with_a_zero))
