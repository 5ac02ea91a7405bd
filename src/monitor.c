#include "monitor.h"

#include "derive/derive.h"
#include "sched/sched.h"
#include "since/handover.h"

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
	monitor->derived.utc_offset_s = utc_offset_s();
	return err ? err
		   : derive(&monitor->derived, &monitor->sched.poll,
			    clock_ns(CLOCK_REALTIME) - now_ns(), &monitor->snapshot);
}

int monitor_recall(struct monitor *monitor, const char *text)
{
	return handover_take(text, &monitor->sched, &monitor->derived);
}

int monitor_inherit(struct monitor *monitor, const char *text)
{
	return handover_inherit(text, &monitor->sched, &monitor->derived);
}

char *monitor_remember(struct monitor *monitor)
{
	return handover_give(&monitor->sched, &monitor->derived);
}

bool monitor_is_too_soon(const struct monitor *monitor, uint64_t at_ns)
{
	uint64_t last_ns = monitor->derived.time_ns;

	return last_ns && at_ns < last_ns + monitor_config(monitor)->interval_ns / 4;
}

uint64_t monitor_next_poll_ns(const struct monitor *monitor, uint64_t due_ns)
{
	uint64_t interval_ns = monitor_config(monitor)->interval_ns;
	uint64_t next_ns = due_ns + interval_ns, now = now_ns();

	if (monitor_is_too_soon(monitor, next_ns))
		return now + interval_ns;
	return next_ns > now ? next_ns : now;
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
