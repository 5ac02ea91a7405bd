/*
 * The core, as the front ends use it. It never prints or exits, and the calling thread never
 * touches a device. Calls may come from different threads, one at a time.
 */
#pragma once

#include "snapshot.h"

struct monitor;

/*
 * Starts the workers, so a daemon calls it after its fork. Takes what the finished @config owns,
 * also on failure. Returns 0 or a negative errno.
 */
int monitor_new(struct config *config, struct monitor **out);
const struct config *monitor_config(const struct monitor *monitor);

/*
 * Runs the collectors, waits for each until its deadline, and reports what came. A one-shot poll
 * waits up to 30 s for a dump. The snapshot lasts until the next call. Fails only with -ENOMEM,
 * which costs that one snapshot.
 */
int monitor_poll(struct monitor *monitor, bool is_one_shot, const struct snapshot **out);

/*
 * For a config that remembers, whose monitor polls once. Before that, it takes the text that an
 * earlier run handed on. Returns 0, -ENOMEM, -ESTALE for a text from another boot, -EBADMSG for a
 * damaged one, or -EPROTONOSUPPORT for one of a later version.
 */
int monitor_recall(struct monitor *monitor, const char *text);
/*
 * The same for the node's record, where a run has none of its own. It takes what that remembers of
 * adapters and findings, and its Expect if the config has none. It starts no period.
 */
int monitor_inherit(struct monitor *monitor, const char *text);
/* After the poll, the text for the next run, which the caller frees. NULL when memory is short. */
char *monitor_remember(struct monitor *monitor);

/* Would a poll at that moment follow the last one's readings too closely for true rates? */
bool monitor_is_too_soon(const struct monitor *monitor, uint64_t at_ns);

/*
 * When to poll after the poll that was due at @due_ns. It keeps to the grid, but after a suspension
 * or a stall it starts a new one rather than catch up.
 */
uint64_t monitor_next_poll_ns(const struct monitor *monitor, uint64_t due_ns);

/* Returns nearly at once; false if threads stuck in the kernel were left behind. Accepts NULL. */
bool monitor_free(struct monitor *monitor);
