#include "collect/process/process.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernel/cgroup.h"
#include "kernel/file.h"

#define CGROUP_FILE_SIZE 65536

/*
 * A main thread that has left shows no memory; any other thread shows that of the process, and *tid
 * becomes its id. A process that is exiting has no memory in any thread.
 */
static int read_status(int proc, uint32_t *tid, struct process_batch *out)
{
	uint32_t pid = *tid;
	struct proc_status status;
	int err = proc_read_status(proc, pid, &out->status);
	char path[32];
	uint64_t other;

	if (err || out->status.has_memory)
		return err;
	snprintf(path, sizeof(path), "%" PRIu32 "/task", pid);
	listing_each(name, dir_list(&out->batch.arena, proc, path)) {
		if (!text_to_u64(name, &other) || other == pid)
			continue;
		if (!batch_check(&out->batch, proc_read_status(proc, (uint32_t)other, &status)) &&
		    status.tgid == pid) {
			*tid = (uint32_t)other;
			out->status = status;
		}
		break;
	}
	return 0;
}

static int read_memlock(int proc, uint32_t tid, struct process_batch *out)
{
	bool is_exempt = false;
	int err = out->status.has_cap_ipc_lock ? proc_in_first_user_namespace(proc, tid, &is_exempt)
					       : 0;

	return err || is_exempt ? err : proc_read_memlock(proc, tid, &out->memlock_bytes);
}

static int read_cgroup(int proc, uint32_t tid, struct process_batch *out)
{
	struct arena *arena = &out->batch.arena;
	char text[CGROUP_FILE_SIZE];
	struct cgroup cgroup;
	int err = proc_read(proc, tid, "cgroup", text, sizeof(text));

	cgroup_parse(text, &cgroup);
	out->cgroup = cgroup.path ? arena_text(arena, cgroup.path) : "";
	out->job = arena_text(arena, cgroup.job);
	out->pod = arena_text(arena, cgroup.pod);
	/* A kernel without cgroups has no such file. */
	return err >= 0 || err == -ENOENT ? 0 : err;
}

static bool follows_cgroups(const struct config *config)
{
	return config->detailed || config_groups_by(config, BY_JOB) ||
	       config_groups_by(config, BY_POD) || config_groups_by(config, BY_NAMESPACE) ||
	       config_groups_by(config, BY_CGROUP);
}

static int read_details(const struct config *config, int proc, uint32_t tid,
			const struct process_batch *previous, struct process_batch *out)
{
	int err = read_status(proc, &tid, out);

	if (!err && config_wants(config, GROUP_MEMLOCK_LIMIT_BYTES, GROUP_MEMLOCK_PERCENT))
		err = read_memlock(proc, tid, out);
	if (err)
		return err;
	if (!previous || follows_cgroups(config))
		return read_cgroup(proc, tid, out);
	/* Findings and notifications name jobs under any grouping. For that, one look is enough. */
	out->job = arena_text(&out->batch.arena, previous->job);
	out->pod = arena_text(&out->batch.arena, previous->pod);
	return 0;
}

/* @err is that of reading @stat. */
static bool has_exited(owner_id owner, const struct proc_stat *stat, int err)
{
	if (err)
		return err == -ENOENT || err == -ESRCH;
	return owner_of(owner_pid(owner), stat->start_ticks) != owner || proc_is_zombie(stat);
}

static int collect_process(void *state, const struct input *in, struct batch *out)
{
	const struct process_batch *previous = (const void *)in->previous;
	struct process_batch *process = (struct process_batch *)out;
	uint32_t pid = owner_pid(in->key);
	int proc = env_open(in->env, "proc");

	(void)state;
	process->memlock_bytes = UINT64_MAX;
	process->cgroup = process->job = process->pod = "";

	int err = batch_check(out, read_details(in->config, proc, pid, previous, process));
	/* This comes last: if the start time is still right, all before it was of this process. */
	int stat_err = batch_check(out, proc_read_stat(proc, pid, &process->stat));

	fd_close(proc);
	if (has_exited(in->key, &process->stat, stat_err)) {
		process->exited_ns =
			previous && previous->exited_ns ? previous->exited_ns : now_ns();
		return 0;
	}
	arena_add(&out->arena, &out->keys, process->status.uid);
	return err ? err : stat_err;
}

const struct collector process_collector = {
	.name = "its details in /proc",
	.per = PER_PROCESS,
	.finds = PER_USER,
	.patience_ns = LOOKUP_PATIENCE_NS,
	.batch_size = sizeof(struct process_batch),
	.collect = collect_process,
};
