/*
 * The jobs that look up what owners are. Each can block by itself, /proc on a dying process, a
 * command line on a memory lock and a user name on a directory server, so each is its own.
 */
#pragma once

#include "base/keys.h"
#include "job/attribution.h"
#include "source/cgroup.h"
#include "source/proc.h"

/* All three start so. Fill and sort .keys while the job is not busy. */
struct lookup_job {
	struct job job;
	struct keys keys;
};

struct process {
	owner_id owner;
	bool is_alive; /* else only the name, the user and the cgroup's ids hold, as last seen */
	struct proc_stat stat;
	struct proc_status status;
	uint64_t memlock_bytes;		/* UINT64_MAX if no limit applies */
	const char *cgroup, *job, *pod; /* empty for none */
};

/* Lacks those that were never seen alive, and those whose pid is now another's. */
struct processes_batch {
	struct batch batch;
	SLICE(struct process) processes; /* in the order of the keys */
};

struct keyed_text {
	uint64_t key;
	const char *text;
};

struct texts_batch {
	struct batch batch;
	SLICE(struct keyed_text) texts; /* in the order of the keys */
};

/*
 * Keys are owners for the first two, and uids for the third. A uid without a name has "";
 * one that NSS could not answer for is left out.
 */
struct job *processes_job_new(struct env *env);
struct job *cmdlines_job_new(struct env *env);
struct job *users_job_new(struct env *env);
