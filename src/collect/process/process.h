/*
 * What an owner is. /proc can block on any process, a command line on its memory lock, and a user's
 * name on a directory server, so each is a collector of its own, with a task for each subject.
 */
#pragma once

#include "collect/collector.h"
#include "collect/res/owner_id.h"
#include "kernel/proc.h"

struct process_batch {
	struct batch batch;
	uint64_t exited_ns; /* when it was first found gone; then nothing else is set */
	struct proc_stat stat;
	struct proc_status status;
	uint64_t memlock_bytes;		/* UINT64_MAX if no limit applies */
	const char *cgroup, *job, *pod; /* empty for none */
};

/* A command line, or a user's name: the uid where it has none, NULL while NSS cannot say. */
struct text_batch {
	struct batch batch;
	const char *text;
};

extern const struct collector process_collector, cmdline_collector, user_collector;

/* Does the output describe each process, with its user and command line? */
static inline bool describes_processes(const struct config *config)
{
	return config->detailed && config_groups_by(config, BY_PID);
}
