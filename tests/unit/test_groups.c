/* Groups over random hosts, whose processes come and go from poll to poll. */
#include <stdio.h>

#include "base/text.h"
#include "configure.h"
#include "report/groups.h"
#include "report/members.h"

#define DEVICES 3
#define PROCESSES 24
#define MAX_GROUPS 4

struct host {
	struct scene scene;
	struct owners_batch batches[DEVICES];
	struct holding holdings[DEVICES][PROCESSES + 2];
	struct processes_batch lookup;
	struct process processes[PROCESSES];
	uint64_t qps[DEVICES], pinned_bytes;
};

static void make_process(struct process *process, uint32_t pid)
{
	static const char *const names[] = {
		"a", "b", "c", "d", "e", "f", "_kernel", "_other", ""
	};
	static const char *const ids[] = { "", "1", "2", "3", "4", "5", "6" };

	*process = (struct process){ owner_of(pid, pid),	  true,
				     .memlock_bytes = UINT64_MAX, .cgroup = ids[pid % 3],
				     .job = ids[pid % 7],	  .pod = ids[pid % 6] };
	process->status = (struct proc_status){ .uid = pid % 5, .pinned_bytes = pid };
	text_copy(process->stat.name, sizeof(process->stat.name), names[pid % LENGTH(names)]);
}

static bool hold_at_random(struct host *host, uint64_t *seed, owner_id owner)
{
	bool holds = false;

	for (size_t i = 0; i < DEVICES; i++) {
		struct owners_batch *batch = &host->batches[i];
		uint32_t qps = random_below(seed, 50);

		if (random_below(seed, 4))
			continue;
		batch->holdings.at[batch->holdings.count++] = (struct holding){ owner, 0, { qps } };
		host->qps[i] += qps;
		holds = true;
	}
	return holds;
}

static void stir(struct host *host, uint64_t *seed)
{
	struct scene *scene = &host->scene;

	host->lookup.processes.count = scene->owners.count = host->pinned_bytes = 0;
	for (size_t i = 0; i < DEVICES; i++)
		host->batches[i].holdings.count = host->qps[i] = 0;
	hold_at_random(host, seed, OWNER_KERNEL);
	hold_at_random(host, seed, OWNER_UNKNOWN);
	for (uint32_t pid = 1; pid <= PROCESSES; pid++) {
		if (!hold_at_random(host, seed, owner_of(pid, pid)))
			continue;
		assert_int_equal(vec_add(&scene->owners, owner_of(pid, pid)), 0);
		/* Some exit before they can be looked up. */
		if (random_below(seed, 10)) {
			make_process(&host->processes[host->lookup.processes.count++], pid);
			host->pinned_bytes += pid;
		}
	}
}

static void open_host(struct host *host)
{
	struct config config = configured(LINES("MaxGroups", "4"), false);

	*host = (struct host){ .scene = { .env = env_new(&config) } };
	host->lookup.processes.at = host->processes;
	host->scene.latest[BATCH_PROCESSES] = &host->lookup.batch;
	for (size_t i = 0; i < DEVICES; i++) {
		host->batches[i] = (struct owners_batch){ .holdings.at = host->holdings[i],
							  .known = tally_gives(RES_QP) };
		assert_int_equal(vec_add(&host->scene.devices.all,
					 (struct device){ .id.name = { (char)('0' + i) },
							  .owners = &host->batches[i] }),
				 0);
	}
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

		if (entity->kind == ENTITY_GROUP_DEVICE) {
			qps[entity->keys[1][0] - '0'] += gauge_of(entity, GROUP_QP);
			continue;
		}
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
	assert_int_equal(continued, live->count);
	map_free(&all);
	map_free(live);
	*live = now;
}

TEST(every_grouping_adds_up_and_ends_its_series_with_a_zero)
{
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		static struct host host;
		struct groups groups = { 0 };
		struct snapshot report = { 0 };
		struct map live = { 0 };
		uint64_t seed = grouping;

		open_host(&host);
		for (int poll = 0; poll < 300; poll++) {
			stir(&host, &seed);
			report_reset(&report);
			report_groups(&report, &host.scene, grouping, &groups);
			assert_adds_up(&host, &report);
			assert_no_series_is_cut_off(&live, &report);
			assert_true(groups.all.count <= PROCESSES + 4);
		}
		map_free(&live);
		groups_free(&groups);
		report_free(&report);
		vec_free(&host.scene.devices.all);
		vec_free(&host.scene.owners);
		env_free(host.scene.env);
	}
}

GROUP(groups, CASE(every_grouping_adds_up_and_ends_its_series_with_a_zero))
