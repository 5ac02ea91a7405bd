/*
 * Fails each allocation, thread creation and open of two polls in turn. It reads a small tree of
 * its own; or, if it is given plugin keys and values, what those select, which must be quiet.
 */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "configure.h"
#include "format.h"
#include "formats/trace.h"
#include "kernel/file.h"
#include "map.h"
#include "monitor.h"
#include "scarcity.h"
#include "sched/task.h"
#include "view/grid.h"

#define PORT "sys/class/infiniband/a/ports/1/"

extern const struct collector peaks_collector;

static const char *const tree[][2] = {
	{ PORT "state", "4: ACTIVE" },
	{ PORT "phys_state", "5: LinkUp" },
	{ PORT "rate", "100 Gb/sec (4X EDR)" },
	{ PORT "link_layer", "Ethernet" },
	{ PORT "gid_attrs/ndevs/0", "eth9" },
	{ PORT "hw_counters/ip4OutOctets", "100" },
	{ PORT "hw_counters/ip6OutOctets", "20" },
	{ PORT "counters/port_xmit_data", "7" },
	{ PORT "counters/port_rcv_data", "4294967295" },
	{ PORT "counters/link_downed", "255" },
	{ PORT "counters/symbol_error", "N/A (no PMA)" },
	{ PORT "counters_ext/port_rcv_data_64", "9000000000" },
	{ "sys/class/infiniband/b/ports/2/hw_counters/odd name", "1" },
	{ "sys/class/infiniband/b/hw_counters/ip4InSegs", "3" },
	{ "sys/class/net/eth9/carrier_down_count", "2" },
	{ "sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "8" },
	{ "proc/meminfo", "MemTotal: 1024 kB" },
};

static char root[] = "/tmp/rdma-shortage-XXXXXX";
static const char *const on_tree[] = {
	"Root", root, "Device", "*:[12]", "PeakInterval", "1h", NULL
};
static const char *const *lines;

static void write_tree(void)
{
	for (size_t i = 0; i < LENGTH(tree); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", root, tree[i][0]);
		for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}

		FILE *file = fopen(path, "w");

		assert_non_null(file);
		fprintf(file, "%s\n", tree[i][1]);
		fclose(file);
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static size_t open_descriptors(void)
{
	struct arena arena = { 0 };
	size_t count = 0;

	listing_each(name, dir_list(&arena, AT_FDCWD, "/proc/self/fd"))
		count++;
	arena_free(&arena);
	assert_true(count);
	return count;
}

static bool is_steady(const struct metric *metric)
{
	return !strstr(metric->name, "_seconds") && !strstr(metric->name, "x_percent") &&
	       !strstr(metric->name, "_peak_") && metric != &metrics[PORT_GID_INDEX];
}

/* Holds the readings against @truth, or learns them. Returns their number. */
static size_t compare(struct map *truth, const struct snapshot *report, bool learns)
{
	size_t count = 0;

	vec_each(each, &report->entities) {
		const struct entity *entity = *each;
		uint64_t place = hash_mix(entity->kind, (uint64_t)entity->grouping << 8);

		for (size_t i = 0; i < 2 && entity->keys[i]; i++)
			place = hash_mix(place, hash_text(entity->keys[i]));
		vec_each(reading, &entity->readings) {
			uint64_t key = hash_mix(place, hash_text(reading->metric->name));
			uint64_t value = 1 + (reading->metric->kind == METRIC_COUNTER
						      ? reading->total
						      : (uint64_t)reading->value);

			if (!is_steady(reading->metric))
				continue;
			if (learns)
				map_put(truth, key, value);
			/* A verdict on readings that were lost is rightly unknown. */
			if (map_get(truth, key) != value &&
			    (strcmp(reading->metric->name, "health") != 0 ||
			     reading->value != HEALTH_UNKNOWN))
				fail_msg("%s of %s is wrong", reading->metric->name,
					 entity->keys[0] ? entity->keys[0] : "the host");
			count++;
		}
	}
	return count;
}

static void print_in_every_format(const struct monitor *monitor, const struct snapshot *report)
{
	static void (*const writers[])(struct buffer *,
				       const struct page *) = { write_table,  write_json,
								write_putval, write_graphite,
								write_influx, write_prometheus };

	for (size_t i = 0; i < LENGTH(writers); i++) {
		struct buffer text = { 0 };

		writers[i](&text,
			   &(struct page){ report, monitor_config(monitor), .host = "host" });
		assert_true(text.failed || !text.length || text.bytes[text.length - 1] == '\n');
		buffer_free(&text);
	}
}

static void draw_and_trace(const struct monitor *monitor, const struct snapshot *report)
{
	struct trace trace = { .host = "host" };
	struct buffer frame = { 0 };

	write_top(&frame, &(struct page){ report, monitor_config(monitor), .host = "host",
					  .screen = { 80, 24, true } });
	assert_true(frame.failed || keep_lines(&frame, 0, SIZE_MAX) == 23);
	buffer_free(&frame);
	vec_each(entity, &report->entities)
		vec_each(reading, &(*entity)->readings)
			trace_sample(&trace, *entity, reading, SECOND_NS);
	trace_follow(&trace, report);
	trace_close(&trace, report->time_ns);
	assert_true(trace.text.failed || trace.text.bytes[trace.text.length - 2] == ']');
	trace_free(&trace);
}

/* Returns false once there are fewer than @nth calls to fail. 0 fails none. */
static bool live_through(long nth, struct map *truth)
{
	struct config config = configured(lines, true);
	struct monitor *monitor = NULL;
	const struct snapshot *report;

	/* So that a slow machine neither misses the deadline nor spaces the dumps. */
	config.deadline_ns = 60 * SECOND_NS;
	config.interval_ns = 3600 * SECOND_NS;
	scarcity_arm(nth);
	if (monitor_new(&config, &monitor))
		return scarcity_disarm();
	for (int poll = 0; poll < 2; poll++) {
		if (monitor_poll(monitor, false, &report))
			continue;
		/* Some readings come only from the second poll on. */
		compare(truth, report, !nth);
		if (poll) {
			print_in_every_format(monitor, report);
			draw_and_trace(monitor, report);
		}
	}

	bool has_failed = scarcity_disarm();

	assert_int_equal(monitor_poll(monitor, false, &report), 0);
	if (compare(truth, report, false) != truth->entries.count)
		fail_msg("after call %ld failed, the next poll is not whole", nth);
	monitor_free(monitor);
	return has_failed;
}

static void assert_nothing_is_left(size_t descriptors)
{
	/* On a busy machine the last worker may still be on its way out. */
	for (int tries = 0; tries < 3000 && scarcity_blocks(); tries++)
		usleep(10000);
	assert_int_equal(scarcity_blocks(), 0);
	assert_int_equal(open_descriptors(), descriptors);
}

TEST(no_crash_no_leak_no_wrong_value_and_the_next_poll_is_whole)
{
	struct map truth = { 0 };
	size_t descriptors = open_descriptors();
	long nth = 0;

	while (live_through(nth, &truth))
		nth++;
	print_message("%ld calls failed in turn, with %zu readings\n", nth - 1,
		      truth.entries.count);
	assert_true(nth > 100 && truth.entries.count > 20);
	map_free(&truth);
	assert_nothing_is_left(descriptors);
}

/* The tree's counters stand still, so a peak is 0 or absent. Returns true if there is one. */
static bool tick(struct collector_task *sampler)
{
	sampler->task.run(&sampler->task);

	struct batch *batch = mailbox_take(&sampler->shared->mailbox);
	double bps = batch && batch->entities.count
			     ? entity_value(batch->entities.at[0], PORT_TX_PEAK_BPS)
			     : NAN;

	batch_release(batch);
	assert_true(isnan(bps) || bps == 0);
	return bps == 0;
}

/* In a poll the sampler runs when the ticker says, so here it is run by hand. */
TEST(so_it_is_with_the_peak_sampler)
{
	size_t descriptors = open_descriptors();
	long nth = 0;

	for (bool has_failed = true; has_failed;) {
		struct config config = configured(on_tree, true);

		config.interval_ns = config.peak_interval_ns = 1;

		struct shared shared = { .mailbox.room_for_samples = 4 };

		env_init(&shared.env, &config);

		struct collector_task *sampler = task_new(&peaks_collector, &shared, 1);

		sampler->input.device = (struct device_id){ 1, .name = "a" };
		scarcity_arm(++nth);
		tick(sampler);
		tick(sampler);
		has_failed = scarcity_disarm();
		tick(sampler);
		assert_true(tick(sampler));
		sampler->task.free(&sampler->task);
		env_free(&shared.env);
	}
	assert_true(nth > 20);
	assert_nothing_is_left(descriptors);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CASE(no_crash_no_leak_no_wrong_value_and_the_next_poll_is_whole),
		CASE(so_it_is_with_the_peak_sampler),
	};

	lines = argc > 1 ? (const char *const *)argv + 1 : on_tree;
	if (!mkdtemp(root))
		return 1;
	write_tree();

	int failed = cmocka_run_group_tests_name("shortage", tests, NULL, NULL);

	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return failed;
}
