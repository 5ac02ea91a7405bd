#include "job/lookup.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/text.h"
#include "source/file.h"

#define CGROUP_FILE_SIZE 65536

struct processes_job {
	struct lookup_job lookup;
	/* A dump stands until the next one, so an owner that has exited must keep its name. */
	SLICE(struct process) last;
	struct arena last_arena;
};

static struct process copy_process(struct arena *arena, struct process process)
{
	process.cgroup = arena_text(arena, process.cgroup);
	process.job = arena_text(arena, process.job);
	process.pod = arena_text(arena, process.pod);
	return process;
}

static int pick_other_thread(void *context, const char *name)
{
	uint32_t *tid = context;
	uint64_t number;

	if (!text_to_u64(name, &number) || number == *tid)
		return 0;
	*tid = (uint32_t)number;
	return 1;
}

/* A main thread that has left shows no memory; any other thread shows that of the process. */
static int read_status(int proc, uint32_t *tid, struct proc_status *out)
{
	uint32_t pid = *tid;
	int err = proc_read_status(proc, pid, out);
	char path[32];

	if (err || out->has_memory)
		return err;
	snprintf(path, sizeof(path), "%" PRIu32 "/task", pid);
	err = folder_list(proc, path, pick_other_thread, tid);
	if (err > 0)
		err = proc_read_status(proc, *tid, out);
	return !err && (!out->has_memory || out->tgid != pid) ? -ESRCH : err;
}

static int read_memlock(int proc, uint32_t tid, struct process *out)
{
	bool is_exempt = false;
	int err = out->status.has_cap_ipc_lock ? proc_in_first_user_namespace(proc, tid, &is_exempt)
					       : 0;

	return err || is_exempt ? err : proc_read_memlock(proc, tid, &out->memlock_bytes);
}

static int read_cgroup(int proc, uint32_t tid, struct arena *arena, struct process *out)
{
	char text[CGROUP_FILE_SIZE];
	struct cgroup cgroup;
	int err = proc_read(proc, tid, "cgroup", text, sizeof(text));

	cgroup_parse(text, &cgroup);
	out->cgroup = cgroup.path ? arena_text(arena, cgroup.path) : "";
	out->job = arena_text(arena, cgroup.job);
	out->pod = arena_text(arena, cgroup.pod);
	/* A kernel without cgroups has no such file. */
	return err == -ENOENT ? 0 : err;
}

/* Returns -EEXIST if the pid now belongs to another process. */
static int read_process(const struct config *config, int proc, struct arena *arena,
			struct process *out)
{
	uint32_t pid = owner_pid(out->owner), tid = pid;
	int err = read_status(proc, &tid, &out->status);

	if (!err && config_wants_any(config, GROUP_MEMLOCK_LIMIT_BYTES, GROUP_MEMLOCK_PERCENT))
		err = read_memlock(proc, tid, out);
	if (!err && (config->detailed || config_groups_by(config, BY_JOB) ||
		     config_groups_by(config, BY_POD) || config_groups_by(config, BY_CGROUP)))
		err = read_cgroup(proc, tid, arena, out);

	/* This comes last: if the start time is still right, all before it was of this process. */
	int stat_err = proc_read_stat(proc, pid, &out->stat);

	if (!stat_err && owner_of(pid, out->stat.start_ticks) != out->owner)
		return -EEXIST;
	return err ? err : stat_err;
}

static void remember(struct processes_job *self, const struct processes_batch *batch)
{
	arena_reset(&self->last_arena);
	if (!slice_reserve(&self->last_arena, &self->last, batch->processes.count))
		return;
	vec_each(process, &batch->processes) {
		self->last.at[self->last.count] = copy_process(&self->last_arena, *process);
		self->last.at[self->last.count++].is_alive = false;
	}
	if (self->last_arena.failed)
		self->last.count = 0;
}

static void run(struct job *job)
{
	struct processes_job *self = (struct processes_job *)job;
	struct processes_batch *batch = batch_new(BATCH_PROCESSES, sizeof(*batch));

	if (!batch)
		return;

	struct arena *arena = &batch->batch.arena;
	int proc = env_open(job->env, "proc");

	arena->failed |=
		proc < 0 || !slice_reserve(arena, &batch->processes, self->lookup.keys.count);
	for (size_t i = 0; !arena->failed && i < self->lookup.keys.count; i++) {
		struct process process = { self->lookup.keys.at[i],
					   true,
					   .memlock_bytes = UINT64_MAX,
					   .cgroup = "",
					   .job = "",
					   .pod = "" };
		const struct process *last = find_keyed(&self->last, process.owner);
		int err = read_process(&job->env->config, proc, arena, &process);

		if (is_shortage(err))
			arena->failed = true;
		else if (!err || (last && err != -EEXIST))
			batch->processes.at[batch->processes.count++] =
				err ? copy_process(arena, *last) : process;
	}
	if (proc >= 0)
		close(proc);
	if (!arena->failed)
		remember(self, batch);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct processes_job *self = (struct processes_job *)job;

	vec_free(&self->lookup.keys);
	arena_free(&self->last_arena);
	free(self);
}

struct job *processes_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct processes_job), run, release);
}
