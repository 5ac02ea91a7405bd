/* Asks atopgpud. Whatever goes wrong, a run ends in time. */
#include "collect/gpu/gpus.h"
#include "kernel/file.h"
#include "kernel/gpud.h"
#include "kernel/gpud_reply.h"

/* The daemon scans once a second. Its scanner can die while the last figures keep being served. */
#define FROZEN_AFTER_NS (5 * SECOND_NS)
/* A late reply is first awaited for this many deadlines, and after each new try twice as long. */
#define FIRST_WAIT_DEADLINES 4

struct gpud_client {
	bool is_connected;
	int socket;
	struct gpud_types types;
	struct gpud_uses uses;
	uint64_t wait_ns;    /* for the latest late reply; 0 once the daemon has answered */
	uint64_t give_up_ns; /* not 0 while a reply is awaited */
};

/* A GPU, or a process on one. */
struct tracked {
	uint64_t key; /* the pid, then the GPU */
	struct gpud_use use;
	struct gpu_figures figures;
	uint64_t moved_ns;     /* when its samples last changed */
	bool has_memory_moved; /* since its load has been unknown */
};

struct atopgpud_batch {
	struct gpus_batch gpus;
	VEC(struct tracked) tracked; /* for the next run; by key, so GPUs come first */
};

static void disconnect(struct gpud_client *self)
{
	if (self->is_connected)
		fd_close(self->socket);
	self->is_connected = false;
	self->give_up_ns = 0;
}

/*
 * While NVML hangs, the daemon keeps a thread and a descriptor for each connection that it has
 * accepted, until it has none left. So we stay on ours until the daemon stirs.
 */
static bool must_keep_waiting(struct gpud_client *self)
{
	bool has_stirred = self->give_up_ns && gpud_has_stirred(self->socket);

	if (has_stirred)
		self->wait_ns = 0;
	if (has_stirred || (self->give_up_ns && now_ns() >= self->give_up_ns))
		disconnect(self);
	return self->give_up_ns;
}

static int converse(struct gpud_client *self, const struct config *config, struct batch *out)
{
	uint64_t until_ns = out->started_ns + config->deadline_ns / 2;
	struct arena *arena = &out->arena;
	unsigned version;
	char *text;
	int err = 0;

	if (must_keep_waiting(self))
		return -ETIMEDOUT;
	if (!self->is_connected) {
		self->socket = gpud_connect(config->gpu_address, until_ns);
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
	if (err == -ETIMEDOUT && self->is_connected) {
		self->wait_ns = self->wait_ns ? 2 * self->wait_ns
					      : FIRST_WAIT_DEADLINES * config->deadline_ns;
		self->give_up_ns = now_ns() + self->wait_ns;
	} else if (err) {
		disconnect(self);
	} else {
		self->wait_ns = 0;
	}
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

static struct tracked track(const struct atopgpud_batch *previous, const struct gpud_use *use)
{
	struct tracked now = { (uint64_t)use->pid << 32 | use->gpu, *use, .moved_ns = now_ns() };
	const struct tracked *last = previous ? find_keyed(&previous->tracked, now.key) : NULL;
	struct gpu_figures *figures = &now.figures;

	figures->used_bytes = known(use->used_kib, 1024);
	figures->busy_percent = known(use->busy_percent, 1);
	figures->memory_busy_percent = known(use->memory_busy_percent, 1);
	if (use->pid) {
		/*
		 * In API 2 a process has sums, which start at -1. In API 1 it has only means over
		 * its whole life, which stay high on an idle GPU, and are left out.
		 */
		figures->busy_percent =
			mean(use->busy_sum + (use->busy_sum >= 0), 0, use->samples, NAN);
		figures->memory_busy_percent = mean(
			use->memory_busy_sum + (use->memory_busy_sum >= 0), 0, use->samples, NAN);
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
	now.has_memory_moved = use->busy_percent < 0 && before->busy_percent < 0 &&
			       (last->has_memory_moved || use->used_kib != before->used_kib);
	figures->busy_percent = mean(use->busy_sum, before->busy_sum, scans, figures->busy_percent);
	figures->memory_busy_percent = mean(use->memory_busy_sum, before->memory_busy_sum, scans,
					    figures->memory_busy_percent);
	return now;
}

/* Why a GPU's figures and its list of processes are not to be believed; or NULL. */
static const char *doubt_about(const struct tracked *gpu)
{
	if (gpu->use.samples <= 0)
		return "the GPU daemon has not scanned all of its GPUs";
	if (now_ns() >= gpu->moved_ns + FROZEN_AFTER_NS)
		return "the GPU daemon is frozen: its figures have stopped changing";
	/* The daemon repeats a lost GPU's last memory. One in MIG mode has no load either. */
	if (gpu->use.busy_percent < 0 && !gpu->has_memory_moved)
		return "the GPU daemon cannot read all of its GPUs: one is lost, or in MIG mode";
	return NULL;
}

static void add_gpu(struct gpus_batch *batch, const struct gpud_type *type,
		    const struct tracked *gpu)
{
	struct gpu_figures figures = gpu->figures;
	/* Until a read of the GPU's memory has succeeded, the daemon says 0. */
	bool has_memory = gpu->use.total_kib;

	figures.used_bytes = has_memory ? figures.used_bytes : NAN;
	gpus_add_gpu(batch, gpu->use.gpu, type->bus_id, type->name, figures,
		     has_memory ? known(gpu->use.total_kib, 1024) : NAN);
}

static void describe(const struct gpud_client *self, const struct input *in, struct batch *out)
{
	struct atopgpud_batch *batch = (struct atopgpud_batch *)out;
	const char *doubts[LIMIT_GPUS] = { 0 };
	bool lists_all = true;

	vec_each(use, &self->uses)
		arena_add(&out->arena, &batch->tracked, track((const void *)in->previous, use));
	vec_sort(&batch->tracked, compare_keys);
	vec_each(tracked, &batch->tracked) {
		const struct gpud_use *use = &tracked->use;

		if (!use->pid && (doubts[use->gpu] = doubt_about(tracked))) {
			batch_add_note(out, NOTE_FAULT, doubts[use->gpu]);
			lists_all = false;
		} else if (!use->pid) {
			add_gpu(&batch->gpus, &self->types.at[use->gpu], tracked);
		} else if (!doubts[use->gpu]) {
			gpus_add_use(&batch->gpus, use->gpu, use->pid, tracked->figures);
		}
	}
	gpus_finish(&batch->gpus, in->env, lists_all);
}

static int collect_atopgpud(void *state, const struct input *in, struct batch *out)
{
	struct gpud_client *self = state;
	const char *address = in->config->gpu_address;
	bool was_connected = self->is_connected;
	int err = converse(self, in->config, out);

	/* A restart of the daemon need not cost a poll. */
	if (was_connected && (err == -EPIPE || err == -ECONNRESET))
		err = converse(self, in->config, out);
	if (!batch_check(out, err))
		describe(self, in, out);
	else
		batch_note(out, NOTE_FAULT, "no figures from the GPU daemon (%s): %s%s",
			   address ? address : "atopgpud",
			   err == -EBADMSG    ? "its reply makes no sense"
			   : err == -EMSGSIZE ? "its reply is over 1 MiB"
					      : error_text(err),
			   err == -ECONNREFUSED ? ". --gpu=nvml and --gpu=amdgpu (in collectd, "
						  "GPUSource) need no daemon"
						: "");
	return 0;
}

static void free_atopgpud(void *state)
{
	struct gpud_client *self = state;

	disconnect(self);
	vec_free(&self->types);
	vec_free(&self->uses);
}

static bool wants_atopgpud(const struct config *config)
{
	return gpus_are_wanted(config, GPU_ATOPGPUD);
}

const struct collector atopgpud_collector = {
	.name = "the GPU daemon's figures",
	.per = PER_HOST,
	.state_size = sizeof(struct gpud_client),
	.batch_size = sizeof(struct atopgpud_batch),
	.is_wanted = wants_atopgpud,
	.collect = collect_atopgpud,
	.free = free_atopgpud,
};
