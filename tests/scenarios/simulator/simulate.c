/*
 * Runs the core under a script, which is on standard input, and prints what each poll found. A line
 * of either is fields with a tab between them. tests/scenarios/simulation.py writes and reads them.
 *
 *   write, link, mkdir, remove, rename, rate, fail, bar   change a path (sim_files.c)
 *   option KEY VALUE   as in <Plugin rdma>; it holds for every monitor that starts later
 *   interval SECONDS   the daemon's
 *   at SECONDS         moves the clock
 *   daemon [PERCENT]   one poll of the daemon
 *   check [PERCENT]    a single run that keeps the node's record
 *   look               a single run by hand, which starts from that record
 *   job                a single run with a record of its own, as in a prolog or an epilog
 *   forget WHO         stops the daemon, or removes the record of `check` or `job`
 *   reboot             restarts the monotonic clock
 *
 * PERCENT fails one allocation, that far through those that the command makes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/options.h"
#include "monitor.h"
#include "simulator.h"

#define MOST_OPTIONS 16
#define VERDICT_DEADLINE_NS (1500 * MS_NS)

struct observer {
	const char *name;
	struct monitor *monitor; /* the daemon's */
	char *record;		 /* a single run's */
};

static struct observer plugin = { .name = "daemon" }, check = { .name = "check" },
		       look = { .name = "look" }, job = { .name = "job" };
static struct {
	char *key, *value;
} given[MOST_OPTIONS];
static size_t given_count;
static uint64_t interval_ns;

void die(const char *what, const char *detail)
{
	fprintf(stderr, "simulate: %s %s\n", what, detail);
	exit(EXIT_FAILURE);
}

static void set_option(struct config *config, const char *key, const char *value)
{
	char error[MESSAGE_SIZE];

	if (!option_by_key(key))
		die("no such option:", key);
	if (option_set(config, option_by_key(key), key, value, error))
		die(error, "");
}

/* Configured as the plugin is by default, or as `rdmastat --health` is. */
static struct monitor *start(const struct observer *observer)
{
	struct config config = { .interval_ns = observer == &plugin ? interval_ns : 0 };
	struct monitor *monitor;

	set_option(&config, "GroupBy", "none");
	for (size_t i = 0; i < given_count; i++)
		set_option(&config, given[i].key, given[i].value);
	if (observer != &plugin) {
		config.judges_health = true;
		config.drains = observer == &check;
		config.remembers = observer != &look;
		config.deadline_ns = VERDICT_DEADLINE_NS;
		config.slow_interval_ns = 1;
	}
	if (observer == &check || observer == &look)
		set_option(&config, "Metric", "health");
	config_finish(&config, observer != &plugin);
	if (monitor_new(&config, &monitor))
		die("cannot start a monitor", "");
	return monitor;
}

static void print_event(const struct event *event)
{
	static const char *const severities[] = { "OKAY", "WARNING", "FAILURE" };
	struct series series;

	series_of(event->entity, event->metric->kind, &series);
	printf("notification\t%s\t%s\t%s\t%s\t%s\n", severities[event->severity], series.plugin,
	       series.instance, event->metric->ident, event->text);
}

static void print_snapshot(const struct observer *observer, const struct snapshot *snapshot)
{
	static const char *const blames[] = { "unknown", "neither", "victim", "own fault" };

	printf("verdict\t%s\t%d\t%s\n", health_names[snapshot->health], snapshot->keeps_drained,
	       snapshot->doubt ? snapshot->doubt : "");
	vec_each(finding, &snapshot->findings) {
		printf("finding\t%s\t%s\t%s", health_names[finding->severity], finding->rule,
		       finding->device ? finding->device : "host");
		if (finding->kind == ENTITY_PORT)
			printf(":%u", finding->port);
		printf("\t%s\n", finding->text);
	}
	if (observer == &plugin)
		vec_each(event, &snapshot->events)
			print_event(event);
	if (observer == &job)
		printf("blame\t%s\t%s\n", blames[snapshot->blame.verdict],
		       snapshot->blame.evidence ? snapshot->blame.evidence : "");
}

/* A single run that lacks memory gives no verdict, and leaves its record as it was. */
static int run_once(struct observer *observer, struct monitor *monitor)
{
	const struct snapshot *snapshot;
	int err = observer->record ? monitor_recall(monitor, observer->record) : -ESTALE;

	if (err == -ESTALE && observer != &plugin && check.record)
		err = monitor_inherit(monitor, check.record);
	err = err == -ESTALE ? 0 : err;
	if (err || (err = monitor_poll(monitor, observer == &job, &snapshot)))
		return err;
	print_snapshot(observer, snapshot);

	char *record = monitor_config(monitor)->remembers ? monitor_remember(monitor) : NULL;

	if (record) {
		free(observer->record);
		observer->record = record;
	}
	return 0;
}

/* A copy of this process makes the same run first. */
static size_t count_allocations(struct observer *observer, struct monitor *monitor)
{
	size_t *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	fflush(stdout);
	if (shared == MAP_FAILED)
		die("out of memory", "");
	if (fork() == 0) {
		memory_fail_at(0);
		if (freopen("/dev/null", "w", stdout) && !run_once(observer, monitor))
			*shared = memory_allocations();
		_exit(EXIT_SUCCESS);
	}
	wait(NULL);
	return *shared;
}

static void observe(struct observer *observer, size_t percent)
{
	struct monitor *monitor = observer->monitor ? observer->monitor : start(observer);

	printf("poll\t%s\n", observer->name);
	memory_fail_at(percent ? (count_allocations(observer, monitor) * percent + 99) / 100 : 0);

	int err = run_once(observer, monitor);

	memory_fail_at(0);
	if (err && (err != -ENOMEM || !percent))
		die("a poll failed:", error_text(err));
	if (observer == &plugin)
		observer->monitor = monitor;
	else
		monitor_free(monitor);
}

static struct observer *observer_named(const char *name)
{
	struct observer *const all[] = { &plugin, &check, &look, &job };

	for (size_t i = 0; i < LENGTH(all); i++)
		if (strcmp(all[i]->name, name) == 0)
			return all[i];
	return NULL;
}

static void forget(struct observer *observer)
{
	monitor_free(observer->monitor);
	free(observer->record);
	*observer = (struct observer){ .name = observer->name };
}

static void obey(char *line)
{
	const char *verb = strsep(&line, "\t");
	const char *first = line ? strsep(&line, "\t") : "";
	uint64_t number = strtoull(first, NULL, 10);

	if (observer_named(verb)) {
		observe(observer_named(verb), number);
	} else if (strcmp(verb, "at") == 0) {
		thread_block(NULL, number * SECOND_NS);
	} else if (strcmp(verb, "interval") == 0) {
		interval_ns = number * SECOND_NS;
	} else if (strcmp(verb, "option") == 0 && line && given_count < MOST_OPTIONS) {
		given[given_count].key = sim_copy(first);
		given[given_count++].value = sim_copy(line);
	} else if (strcmp(verb, "forget") == 0 && observer_named(first)) {
		forget(observer_named(first));
	} else if (strcmp(verb, "reboot") == 0) {
		clock_reboot();
	} else if (!files_change(verb, first, line ? line : "")) {
		die("no such command:", verb);
	}
}

int main(void)
{
	static char line[16384];

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return EXIT_SUCCESS;
}
