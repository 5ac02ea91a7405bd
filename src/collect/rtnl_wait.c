#include "collect/rtnl_wait.h"

#include <fcntl.h>

#include "collect/res/owner_id.h"
#include "kernel/file.h"
#include "kernel/proc.h"

/*
 * /proc names the function that called the scheduler's code. rtnl_lock() is mostly a tail call, so
 * that is its caller; these sleep on nothing else.
 */
static bool takes_rtnl(const char *function)
{
	static const char *const names[] = {
		"rtnl_lock",	      "rtnl_net_lock", "sysfs_rtnl_lock", "ib_get_eth_speed",
		"ethnl_default_doit", "dev_ethtool",   "dev_ioctl",
	};

	for (size_t i = 0; i < LENGTH(names); i++)
		if (strncmp(function, names[i], strlen(names[i])) == 0)
			return true;
	return false;
}

void rtnl_wait_watch(struct result *result, uint64_t thread, uint64_t now,
		     const struct config *config)
{
	int proc = dir_open(AT_FDCWD, "/proc");
	char function[128];

	proc_read(proc, owner_pid(thread), "wchan", function, sizeof(function));
	fd_close(proc);
	if (takes_rtnl(function))
		result->rtnl_excuse_ends_ns = now + time_allowed_ns(config);
	/* Once it has the lock, the run gets its full time. */
	result->waits_for_rtnl = now < result->rtnl_excuse_ends_ns;
	/* A thread that is not asleep has a "0" there. */
	result->sleeps_in_driver = !result->waits_for_rtnl && *function && *function != '0';
}

void rtnl_wait_settle(struct subject *device)
{
	bool hangs = false;

	vec_each(result, &device->results)
		hangs |= result->sleeps_in_driver &&
			 (result->is_barred || (result->is_running && result->is_overdue));
	vec_each(result, &device->results)
		result->waits_for_rtnl &= !hangs && (!result->is_fresh || result->was_late);
}
