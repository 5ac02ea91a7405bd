#include "since/handover.h"

#include <fcntl.h>

#include "collect/res/owner_id.h"
#include "kernel/file.h"
#include "kernel/proc.h"
#include "since/since_text.h"

/* Returns 0 for a thread that has ended. Ids are our own /proc's, whatever the root is. */
static owner_id thread_of(uint32_t tid)
{
	int proc = dir_open(AT_FDCWD, "/proc");
	struct proc_stat stat;
	int err = proc_read_stat(proc, tid, &stat);

	fd_close(proc);
	return err ? 0 : owner_of(tid, stat.start_ticks);
}

static void read_boot_id(const struct sched *sched, char id[BOOT_ID_SIZE])
{
	int dir = env_open(&sched->shared->env, "proc/sys/kernel/random");

	file_read_line(dir, "boot_id", id, BOOT_ID_SIZE);
	fd_close(dir);
}

int handover_take(const char *text, struct sched *sched, struct derive_state *derived)
{
	struct since *from = &derived->handover.from;
	struct stuck_runs *stuck = &sched->poll.stuck_before;
	char boot_id[BOOT_ID_SIZE];
	int err = since_parse(text, from, &derived->records);

	read_boot_id(sched, boot_id);
	/* Where the boot's id cannot be read, a clock that has gone back still shows a reboot. */
	if (!err && (strcmp(from->boot_id, boot_id) != 0 || from->time_ns >= now_ns())) {
		since_free(from);
		records_free(&derived->records);
		return -ESTALE;
	}
	vec_each(run, &from->stuck)
		if (!err && run->thread && thread_of(owner_pid(run->thread)) == run->thread)
			err = vec_add(stuck, *run);
	vec_sort(stuck, compare_keys);
	return err ? err : finding_gauges_recall(&derived->shown_findings, &derived->records);
}

int handover_inherit(const char *text, struct sched *sched, struct derive_state *derived)
{
	struct expectations *expected = &sched->shared->env.config.expected;
	char why[MESSAGE_SIZE];
	int err = handover_take(text, sched, derived);

	/* The check may have its Expect from a flag. No worker has read the config yet. */
	if (!expected->count && *derived->handover.from.expect)
		expectations_add(expected, derived->handover.from.expect, why);
	since_free(&derived->handover.from);
	derived->records.period_began_ns = 0;
	derived->records.is_inherited = true;
	return err;
}

static int list_running(const struct subject *subject, struct stuck_runs *out)
{
	vec_each(result, &subject->results) {
		struct stuck_run run = { run_key(subject, result->collector),
					 result->is_running ? thread_of(result->task->task.tid)
							    : 0 };

		if (run.thread && vec_add(out, run))
			return -ENOMEM;
	}
	return 0;
}

static void write_expect(char *text, const struct expectations *expected)
{
	for (size_t i = 0; i < expected->count; i++) {
		text = stpcpy(text, i ? "," : "");
		text += text_put_u64(text, expected->at[i].ports);
		if (!expected->at[i].speed_bps)
			continue;
		*text++ = 'x';
		text += text_put_real(text, (double)expected->at[i].speed_bps / 1e9);
		text = stpcpy(text, "G");
	}
}

char *handover_give(const struct sched *sched, struct derive_state *derived)
{
	struct since *to = &derived->handover.to;
	int err = 0;

	read_boot_id(sched, to->boot_id);
	write_expect(to->expect, &sched->poll.config->expected);
	to->judged_ns = derived->records.judged_ns;
	vec_each(run, &sched->poll.stuck_before)
		err |= vec_add(&to->stuck, *run);
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &sched->poll.subjects[kind])
			err |= list_running(subject, &to->stuck);
	return err ? NULL : since_format(to, &derived->records);
}
