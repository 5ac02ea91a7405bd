#include "job/gpus.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/keys.h"
#include "base/maybe.h"
#include "source/gpud.h"
#include "source/proc.h"

/* The daemon scans once a second. Its scanner can die while the last figures keep being served. */
#define FROZEN_AFTER_NS (5 * SECOND_NS)

struct tracked {
	uint64_t key; /* the pid, then the GPU */
	struct gpud_use use;
	struct gpu_figures figures;
	uint64_t moved_ns; /* when its samples last changed */
};

struct gpus_job {
	struct job job;
	int socket;
	struct gpud_types types;
	struct gpud_uses uses;
	VEC(struct tracked) last, now; /* by key, so GPUs come first */
};

static void disconnect(struct gpus_job *self)
{
	if (self->socket >= 0)
		close(self->socket);
	self->socket = -1;
	self->last.count = 0;
}

static int converse(struct gpus_job *self, uint64_t until_ns)
{
	unsigned version;
	char *text = NULL;
	int err = 0;

	if (self->socket < 0) {
		self->socket = gpud_connect(self->job.env->config.gpu_address, until_ns);
		err = self->socket < 0 ? self->socket
				       : gpud_ask(self->socket, 'T', until_ns, &version, &text);
		if (!err)
			err = gpud_parse_types(text, &self->types);
		free(text);
		text = NULL;
	}
	if (!err)
		err = gpud_ask(self->socket, 'S', until_ns, &version, &text);
	if (!err)
		err = gpud_parse_uses(text, version, self->types.count, &self->uses);
	free(text);
	if (err)
		disconnect(self);
	return err;
}

static double known(int64_t value, double unit)
{
	return value < 0 ? NAN : (double)value * unit;
}

/* The mean over the scans since the last poll, or @otherwise where the sums do not give one. */
static double mean(int64_t sum, int64_t sum_before, int64_t scans, double otherwise)
{
	if (sum < 0 || sum_before < 0 || sum < sum_before || scans <= 0)
		return otherwise;

	double percent = (double)(sum - sum_before) / (double)scans;

	return percent <= 100 ? percent : otherwise;
}

static struct tracked track(const struct gpus_job *self, const struct gpud_use *use)
{
	struct tracked now = { (uint64_t)use->pid << 32 | use->gpu, *use, .moved_ns = now_ns() };
	const struct tracked *last = find_keyed(&self->last, now.key);
	struct gpu_figures *figures = &now.figures;

	figures->used_bytes = known(use->used_kib, 1024);
	figures->busy_percent = known(use->busy_percent, 1);
	figures->memory_busy_percent = known(use->memory_busy_percent, 1);
	if (use->pid) {
		/* In API 2 a process has only sums, and they start at -1. */
		figures->busy_percent = mean(use->busy_sum + (use->busy_sum >= 0), 0, use->samples,
					     figures->busy_percent);
		figures->memory_busy_percent =
			mean(use->memory_busy_sum + (use->memory_busy_sum >= 0), 0, use->samples,
			     figures->memory_busy_percent);
	}
	if (!last)
		return now;

	const struct gpud_use *before = &last->use;
	int64_t scans = use->samples - before->samples;

	if (!scans && use->busy_sum == before->busy_sum &&
	    use->busy_percent == before->busy_percent) {
		figures->busy_percent = last->figures.busy_percent;
		figures->memory_busy_percent = last->figures.memory_busy_percent;
	}
	if (!scans)
		now.moved_ns = last->moved_ns;
	figures->busy_percent = mean(use->busy_sum, before->busy_sum, scans, figures->busy_percent);
	figures->memory_busy_percent = mean(use->memory_busy_sum, before->memory_busy_sum, scans,
					    figures->memory_busy_percent);
	return now;
}

static void add_process(struct gpus_batch *batch, const struct tracked *tracked)
{
	const struct gpud_use *use = &tracked->use;

	if (!batch->processes.count || vec_last(&batch->processes)->pid != use->pid)
		batch->processes.at[batch->processes.count++] =
			(struct gpu_process){ use->pid, 0, { NAN, NAN, NAN } };

	struct gpu_process *process = vec_last(&batch->processes);

	/* One that computes and draws is listed twice, with the same figures. */
	if (process->gpus >> use->gpu & 1)
		return;
	process->gpus |= UINT64_C(1) << use->gpu;
	maybe_add(&process->figures.busy_percent, tracked->figures.busy_percent);
	maybe_add(&process->figures.memory_busy_percent, tracked->figures.memory_busy_percent);
	maybe_add(&process->figures.used_bytes, tracked->figures.used_bytes);
}

static void add_gpu(const struct gpus_job *self, struct gpus_batch *batch,
		    const struct tracked *tracked)
{
	const struct gpud_use *use = &tracked->use;
	struct gpu gpu = { use->gpu, self->types.at[use->gpu], tracked->figures,
			   known(use->total_kib, 1024) };

	/* Until a read of its memory has succeeded, the daemon says 0. */
	if (!use->total_kib)
		gpu.total_bytes = gpu.figures.used_bytes = NAN;
	batch->gpus.at[batch->gpus.count++] = gpu;
}

static bool pids_are_the_hosts(const struct env *env)
{
	int proc = env_open(env, "proc");
	bool are = proc >= 0 && proc_in_first_pid_namespace(proc);

	if (proc >= 0)
		close(proc);
	return are;
}

static void describe(struct gpus_job *self, struct gpus_batch *batch)
{
	struct arena *arena = &batch->batch.arena;

	self->now.count = 0;
	vec_each(use, &self->uses)
		arena->failed |= vec_add(&self->now, track(self, use)) != 0;
	if (arena->failed || !slice_reserve(arena, &batch->gpus, self->types.count) ||
	    !slice_reserve(arena, &batch->processes, self->now.count))
		return;
	vec_sort(&self->now, compare_keys);
	vec_each(tracked, &self->now) {
		if (tracked->use.pid)
			add_process(batch, tracked);
		else if (now_ns() < tracked->moved_ns + FROZEN_AFTER_NS)
			add_gpu(self, batch, tracked);
	}
	if (batch->gpus.count < self->types.count)
		batch_note(&batch->batch, NOTE_FAULT,
			   "the GPU daemon is frozen: its figures have stopped changing");
	else
		batch->has_processes = pids_are_the_hosts(self->job.env);

	__typeof__(self->last) spare = self->last;

	self->last = self->now;
	self->now = spare;
}

static void run(struct job *job)
{
	struct gpus_job *self = (struct gpus_job *)job;
	const struct config *config = &job->env->config;
	uint64_t until_ns = now_ns() + config->deadline_ns / 2;
	bool was_connected = self->socket >= 0;
	struct gpus_batch *batch = batch_new(BATCH_GPUS, sizeof(*batch));

	if (!batch)
		return;

	int err = converse(self, until_ns);

	/* A restart of the daemon need not cost a poll. */
	if (was_connected && (err == -EPIPE || err == -ECONNRESET))
		err = converse(self, until_ns);
	if (err)
		batch_note(&batch->batch, NOTE_FAULT, "no figures from the GPU daemon (%s): %s",
			   config->gpu_address ? config->gpu_address : "atopgpud",
			   err == -EBADMSG    ? "its reply makes no sense"
			   : err == -EMSGSIZE ? "its reply is over 1 MiB"
					      : error_text(err));
	else
		describe(self, batch);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct gpus_job *self = (struct gpus_job *)job;

	disconnect(self);
	vec_free(&self->types);
	vec_free(&self->uses);
	vec_free(&self->last);
	vec_free(&self->now);
	free(self);
}

struct job *gpus_job_new(struct env *env)
{
	struct gpus_job *self = env_new_job(env, sizeof(*self), run, release);

	if (!self)
		return NULL;
	self->socket = -1;
	return &self->job;
}
