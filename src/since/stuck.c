#include "since/stuck.h"

#include <fcntl.h>

#include "collect/res/owner_id.h"
#include "kernel/file.h"
#include "kernel/proc.h"
#include "sched/task.h"

/* Returns 0 for a thread that has ended. Ids are our own /proc's, whatever the root is. */
static owner_id thread_of(uint32_t tid)
{
	int proc = dir_open(AT_FDCWD, "/proc");
	struct proc_stat stat;
	int err = proc_read_stat(proc, tid, &stat);

	fd_close(proc);
	return err ? 0 : owner_of(tid, stat.start_ticks);
}

int stuck_inherit(struct poll_state *poll, const struct stuck_runs *earlier)
{
	vec_each(run, earlier)
		if (run->thread && thread_of(owner_pid(run->thread)) == run->thread &&
		    vec_add(&poll->stuck_before, *run))
			return -ENOMEM;
	vec_sort(&poll->stuck_before, compare_keys);
	return 0;
}

static int list_subject(const struct subject *subject, struct stuck_runs *out)
{
	vec_each(result, &subject->results) {
		struct stuck_run run = { run_key(subject, result->collector),
					 result->is_running ? thread_of(result->task->tid) : 0 };

		if (run.thread && vec_add(out, run))
			return -ENOMEM;
	}
	return 0;
}

int stuck_list(const struct poll_state *poll, struct stuck_runs *out)
{
	vec_each(run, &poll->stuck_before)
		if (vec_add(out, *run))
			return -ENOMEM;
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &poll->subjects[kind])
			if (list_subject(subject, out))
				return -ENOMEM;
	return 0;
}
