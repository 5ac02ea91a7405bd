/* Asks atopgpud. Whatever goes wrong, a run ends in time, and the next one starts afresh. */
#include "collect/gpus.h"

#include <math.h>

#include "kernel/file.h"
#include "kernel/gpud.h"
#include "kernel/proc.h"

/* The daemon scans once a second. Its scanner can die while the last figures keep being served. */
#define FROZEN_AFTER_NS (5 * SECOND_NS)

struct gpud_client {
	bool is_connected;
	int socket;
	struct gpud_types types;
	struct gpud_uses uses;
};

static void disconnect(struct gpud_client *self)
{
	if (self->is_connected)
		fd_close(self->socket);
	self->is_connected = false;
}

static int converse(struct gpud_client *self, const char *address, uint64_t until_ns,
		    struct arena *arena)
{
	unsigned version;
	char *text;
	int err = 0;

	if (!self->is_connected) {
		self->socket = gpud_connect(address, until_ns);
		self->is_connected = self->socket >= 0;
		err = self->socket < 0
			      ? self->socket
			      : gpud_ask(self->socket, 'T', until_ns, arena, &version, &text);
		if (!err)
			err = gpud_parse_types(text, &self->types);
	}
	if (!err)
		err = gpud_ask(self->socket, 'S', until_ns, arena, &version, &text);
	if (!err)
		err = gpud_parse_uses(text, version, self->types.count, &self->uses);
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

static struct tracked track(const struct gpus_batch *previous, const struct gpud_use *use)
{
	struct tracked now = { (uint64_t)use->pid << 32 | use->gpu, *use, .moved_ns = now_ns() };
	const struct tracked *last = previous ? find_keyed(&previous->tracked, now.key) : NULL;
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

static void add_known(double *sum, double term)
{
	if (!isnan(term))
		*sum = isnan(*sum) ? term : *sum + term;
}

static void add_process(struct gpus_batch *batch, const struct tracked *tracked)
{
	const struct gpud_use *use = &tracked->use;

	if (!batch->processes.count || vec_last(&batch->processes)->pid != use->pid)
		arena_add(&batch->batch.arena, &batch->processes,
			  (struct gpu_process){ use->pid, 0, { NAN, NAN, NAN } });
	if (batch->batch.arena.failed)
		return;

	struct gpu_process *process = vec_last(&batch->processes);

	/* A process that computes and draws is listed twice, with the same figures. */
	if (process->gpus >> use->gpu & 1)
		return;
	process->gpus |= UINT64_C(1) << use->gpu;
	add_known(&process->figures.busy_percent, tracked->figures.busy_percent);
	add_known(&process->figures.memory_busy_percent, tracked->figures.memory_busy_percent);
	add_known(&process->figures.used_bytes, tracked->figures.used_bytes);
}

static void add_gpu(struct batch *out, const struct gpud_type *type, const struct tracked *tracked)
{
	struct entity *gpu = batch_numbered(out, ENTITY_GPU, "index", tracked->use.gpu);

	entity_add_text(gpu, "bus_id", arena_text(&out->arena, type->bus_id));
	entity_add_text(gpu, "name", arena_text(&out->arena, type->name));
	entity_add_gauge(gpu, GPU_BUSY_PERCENT, tracked->figures.busy_percent);
	entity_add_gauge(gpu, GPU_MEMORY_BUSY_PERCENT, tracked->figures.memory_busy_percent);
	/* Until a read of the GPU's memory has succeeded, the daemon says 0. */
	if (tracked->use.total_kib) {
		entity_add_gauge(gpu, GPU_MEMORY_USED_BYTES, tracked->figures.used_bytes);
		entity_add_gauge(gpu, GPU_MEMORY_TOTAL_BYTES, known(tracked->use.total_kib, 1024));
	}
}

static void describe(const struct gpud_client *self, const struct input *in, struct batch *out)
{
	struct gpus_batch *batch = (struct gpus_batch *)out;

	vec_each(use, &self->uses)
		arena_add(&out->arena, &batch->tracked, track((const void *)in->previous, use));
	vec_sort(&batch->tracked, compare_keys);
	vec_each(tracked, &batch->tracked) {
		if (tracked->use.pid)
			add_process(batch, tracked);
		else if (now_ns() < tracked->moved_ns + FROZEN_AFTER_NS)
			add_gpu(out, &self->types.at[tracked->use.gpu], tracked);
	}

	int proc = batch_check(out, env_open(in->env, "proc"));

	if (out->entities.count < self->types.count)
		batch_note(out, NOTE_FAULT,
			   "the GPU daemon is frozen: its figures have stopped changing");
	else
		batch->has_processes = proc >= 0 && proc_in_first_pid_namespace(proc);
	fd_close(proc);
}

static int collect_gpus(void *state, const struct input *in, struct batch *out)
{
	struct gpud_client *self = state;
	const char *address = in->config->gpu_address;
	uint64_t until_ns = out->started_ns + in->config->deadline_ns / 2;
	bool was_connected = self->is_connected;
	int err = converse(self, address, until_ns, &out->arena);

	/* A restart of the daemon need not cost a poll. */
	if (was_connected && (err == -EPIPE || err == -ECONNRESET))
		err = converse(self, address, until_ns, &out->arena);
	if (!batch_check(out, err))
		describe(self, in, out);
	else
		batch_note(out, NOTE_FAULT, "no figures from the GPU daemon (%s): %s",
			   address ? address : "atopgpud",
			   err == -EBADMSG    ? "its reply makes no sense"
			   : err == -EMSGSIZE ? "its reply is over 1 MiB"
					      : error_text(err));
	return 0;
}

static void free_gpus(void *state)
{
	struct gpud_client *self = state;

	disconnect(self);
	vec_free(&self->types);
	vec_free(&self->uses);
}

static bool wants_gpus(const struct config *config)
{
	return config_wants_scope(config, SCOPE_GPU) ||
	       config_wants(config, GROUP_GPUS, GROUP_GPU_PERCENT, GROUP_GPU_MEMORY_BUSY_PERCENT,
			    GROUP_GPU_MEMORY_BYTES);
}

const struct collector gpus_collector = {
	.name = "the GPU daemon's figures",
	.per = PER_HOST,
	.state_size = sizeof(struct gpud_client),
	.batch_size = sizeof(struct gpus_batch),
	.is_wanted = wants_gpus,
	.collect = collect_gpus,
	.free = free_gpus,
};
