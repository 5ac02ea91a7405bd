/* Asks atopgpud. Whatever goes wrong, a run ends in time. */
#include "collect/gpu/gpus.h"
#include "kernel/file.h"
#include "kernel/gpud.h"
#include "kernel/gpud_reply.h"

/* The daemon scans once a second. Its scanner can die while the last figures keep being served. */
#define FROZEN_AFTER_NS (5 * SECOND_NS)
/* A late reply is first awaited for this many deadlines, and after each new try twice as long. */
#define FIRST_WAIT_DEADLINES 4

/* Each run has a connection of its own, unless that of an earlier run still awaits its reply. */
struct gpud_client {
	int late_socket;
	uint64_t give_up_ns; /* on that socket; 0 if there is none */
	uint64_t wait_ns;    /* for the latest late reply; 0 once the daemon has answered */
};

struct replies {
	struct gpud_types types;
	struct gpud_uses uses;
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

static void close_late_socket(void *state)
{
	struct gpud_client *self = state;

	if (self->give_up_ns)
		fd_close(self->late_socket);
	self->give_up_ns = 0;
}

static int converse(int socket, uint64_t until_ns, struct arena *arena, struct replies *out)
{
	unsigned version;
	char *text;
	int err = gpud_ask(socket, 'T', until_ns, arena, &version, &text);

	err = err ? err : gpud_parse_types(text, &out->types);
	err = err ? err : gpud_ask(socket, 'S', until_ns, arena, &version, &text);
	return err ? err : gpud_parse_uses(text, version, out->types.count, &out->uses);
}

/*
 * While NVML hangs, the daemon keeps a thread and a descriptor for each connection that it has
 * accepted, until it has none left. So after a timeout we connect again ever more seldom.
 */
static int ask(struct gpud_client *self, const struct config *config, struct batch *out,
	       struct replies *replies)
{
	if (now_ns() < self->give_up_ns && !gpud_is_readable(self->late_socket))
		return -ETIMEDOUT;
	close_late_socket(self);

	uint64_t until_ns = out->started_ns + config->deadline_ns / 2;
	int socket = gpud_connect(config->gpu_address, until_ns);
	int err = socket < 0 ? socket : converse(socket, until_ns, &out->arena, replies);

	if (socket >= 0 && err == -ETIMEDOUT) {
		self->wait_ns = MAX(2 * self->wait_ns, FIRST_WAIT_DEADLINES * config->deadline_ns);
		self->give_up_ns = now_ns() + self->wait_ns;
		self->late_socket = socket;
	} else {
		self->wait_ns = 0;
		fd_close(socket);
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

static void describe(const struct replies *replies, const struct input *in, struct batch *out)
{
	struct atopgpud_batch *batch = (struct atopgpud_batch *)out;
	const char *doubts[LIMIT_GPUS] = { 0 };
	bool lists_all = true;

	vec_each(use, &replies->uses)
		arena_add(&out->arena, &batch->tracked, track((const void *)in->previous, use));
	vec_sort(&batch->tracked, compare_keys);
	vec_each(tracked, &batch->tracked) {
		const struct gpud_use *use = &tracked->use;

		if (!use->pid && (doubts[use->gpu] = doubt_about(tracked))) {
			batch_add_note(out, NOTE_FAULT, doubts[use->gpu]);
			lists_all = false;
		} else if (!use->pid) {
			add_gpu(&batch->gpus, &replies->types.at[use->gpu], tracked);
		} else if (!doubts[use->gpu]) {
			gpus_add_use(&batch->gpus, use->gpu, use->pid, tracked->figures);
		}
	}
	gpus_finish(&batch->gpus, in->env, lists_all);
}

static int collect_atopgpud(void *state, const struct input *in, struct batch *out)
{
	const char *address = in->config->gpu_address;
	struct replies replies = { 0 };
	int err = batch_check(out, ask(state, in->config, out, &replies));

	if (!err)
		describe(&replies, in, out);
	else
		batch_note(out, NOTE_FAULT, "no figures from the GPU daemon (%s): %s%s",
			   address ? address : "atopgpud",
			   err == -EBADMSG    ? "its reply makes no sense"
			   : err == -EMSGSIZE ? "its reply is over 1 MiB"
					      : error_text(err),
			   err == -ECONNREFUSED ? ". --gpu=nvml and --gpu=amdgpu (in collectd, "
						  "GPUSource) need no daemon"
						: "");
	vec_free(&replies.types);
	vec_free(&replies.uses);
	return 0;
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
	.free = close_late_socket,
};
