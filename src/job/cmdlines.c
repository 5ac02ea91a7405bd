#include "job/lookup.h"

#include <unistd.h>

static void run(struct job *job)
{
	const struct keys *owners = &((struct lookup_job *)job)->keys;
	struct texts_batch *batch = batch_new(BATCH_CMDLINES, sizeof(*batch));

	if (!batch)
		return;

	struct arena *arena = &batch->batch.arena;
	int proc = env_open(job->env, "proc");

	arena->failed |= proc < 0 || !slice_reserve(arena, &batch->texts, owners->count);
	for (size_t i = 0; !arena->failed && i < owners->count; i++) {
		uint32_t pid = owner_pid(owners->at[i]);
		char text[CMDLINE_SIZE];
		struct proc_stat stat;

		if (proc_read_cmdline(proc, pid, text, sizeof(text)) == 0 &&
		    proc_read_stat(proc, pid, &stat) == 0 &&
		    owner_of(pid, stat.start_ticks) == owners->at[i])
			batch->texts.at[batch->texts.count++] =
				(struct keyed_text){ owners->at[i], arena_text(arena, text) };
	}
	if (proc >= 0)
		close(proc);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	vec_free(&((struct lookup_job *)job)->keys);
	free(job);
}

struct job *cmdlines_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct lookup_job), run, release);
}
