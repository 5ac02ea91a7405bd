#include "monitor.h"

#include "derive/derive.h"
#include "derive/since_text.h"
#include "kernel/file.h"
#include "sched/sched.h"
#include "sched/stuck.h"

struct monitor {
	struct sched sched;
	struct derive_state derived;
	struct snapshot snapshot;
};

int monitor_new(struct config *config, struct monitor **out)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));
	int err = monitor ? sched_init(&monitor->sched, config) : -ENOMEM;

	config_free(config);
	if (err)
		free(monitor);
	else
		*out = monitor;
	return err;
}

const struct config *monitor_config(const struct monitor *monitor)
{
	return monitor->sched.poll.config;
}

static int64_t utc_offset_s(void)
{
	struct tm local = { 0 };

	localtime_r(&(time_t){ time(NULL) }, &local);
	return local.tm_gmtoff;
}

int monitor_poll(struct monitor *monitor, bool is_one_shot, const struct snapshot **out)
{
	int err = sched_poll(&monitor->sched, is_one_shot);

	*out = &monitor->snapshot;
	monitor->derived.health.utc_offset_s = utc_offset_s();
	return err ? err
		   : derive(&monitor->derived, &monitor->sched.poll,
			    clock_ns(CLOCK_REALTIME) - now_ns(), &monitor->snapshot);
}

static void read_boot_id(const struct monitor *monitor, char id[BOOT_ID_SIZE])
{
	int dir = env_open(&monitor->sched.shared->env, "proc/sys/kernel/random");

	file_read_line(dir, "boot_id", id, BOOT_ID_SIZE);
	fd_close(dir);
}

int monitor_recall(struct monitor *monitor, const char *text)
{
	struct since *from = &monitor->derived.handover.from;
	struct records *records = &monitor->derived.health.records;
	char boot_id[BOOT_ID_SIZE];
	int err = since_parse(text, from, records);

	if (err)
		return err;
	read_boot_id(monitor, boot_id);
	if (strcmp(from->boot_id, boot_id) == 0 && from->time_ns < now_ns())
		return stuck_inherit(&monitor->sched.poll, &from->stuck);
	since_free(from);
	records_free(records);
	return 0;
}

char *monitor_remember(struct monitor *monitor)
{
	struct since *to = &monitor->derived.handover.to;

	read_boot_id(monitor, to->boot_id);
	return stuck_list(&monitor->sched.poll, &to->stuck)
		       ? NULL
		       : since_format(to, &monitor->derived.health.records);
}

bool monitor_is_too_soon(const struct monitor *monitor, uint64_t at_ns)
{
	uint64_t last_ns = monitor->derived.time_ns;

	return last_ns && at_ns < last_ns + monitor_config(monitor)->interval_ns / 4;
}

bool monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return true;

	bool all_ended = sched_stop(&monitor->sched);

	derive_free(&monitor->derived);
	arena_free(&monitor->snapshot.arena);
	free(monitor);
	return all_ended;
}
