/*
 * Reads NVIDIA's GPUs through NVML. Each run initializes the library and shuts it down again, since
 * no GPU can be reset, split or unbound while it is open.
 */
#include "kernel/libnvml.h"

#include <pthread.h>

#include "base/hash.h"
#include "collect/gpu/gpus.h"

/* Without persistence mode, initializing starts each GPU, which takes seconds. */
#define NVML_PATIENCE_NS (5 * SECOND_NS)
/* NVML gives a GPU's load for the last second at most. Its processes get the same window. */
#define LOAD_WINDOW_US 1000000
#define NVML_STACK_BYTES ((size_t)8 * 1024 * 1024)
/* Of one GPU's processes, and of their samples. A CUDA context takes hundreds of megabytes. */
#define LONGEST_LIST 2048
#define MOST_LINKS 64

/* One GPU in one run. */
struct reader {
	const struct nvml *nvml;
	struct gpus_batch *batch;
	uint32_t index;
	struct nvml_device *gpu;
	bool is_split; /* by MIG */
	int failure;   /* the first status that calls for a message */
};

/* Returns true for success. A GPU that lacks a feature, or hides it under MIG, has not failed. */
static bool succeeds(struct reader *self, int status)
{
	bool is_expected =
		status == NVML_NOT_SUPPORTED || (status == NVML_NO_PERMISSION && self->is_split);

	if (!self->failure && !is_expected)
		self->failure = status;
	return status == NVML_SUCCESS;
}

static double bytes_of(uint64_t value)
{
	return value == NVML_UNKNOWN_BYTES ? NAN : (double)value;
}

/* Only the second version leaves the driver's reserve out of what is used, as nvidia-smi does. */
static struct nvml_memory read_memory(struct reader *self)
{
	struct nvml_memory_v2 newer = { .version = NVML_MEMORY_V2 };
	struct nvml_memory older;

	if (self->nvml->get_memory_v2 &&
	    self->nvml->get_memory_v2(self->gpu, &newer) == NVML_SUCCESS)
		return (struct nvml_memory){ newer.total, newer.free, newer.used };
	if (succeeds(self, self->nvml->get_memory(self->gpu, &older)))
		return older;
	return (struct nvml_memory){ .total = NVML_UNKNOWN_BYTES, .used = NVML_UNKNOWN_BYTES };
}

/*
 * Adds up a field over its links. The origin covers the GPU and the links that answered, so that
 * the total has no jump when an index passes to another GPU or a link drops out.
 */
static bool add_nvlink_total(struct entity *gpu, enum metric_id id, const struct nvml_field *fields,
			     size_t count, uint64_t scale)
{
	const struct label *bus_id = entity_label(gpu, "bus_id");
	struct reading total = { &metrics[id], NAN, .time_ns = now_ns(),
				 .origin = bus_id ? hash_text(bus_id->text) : 0 };
	bool has_answer = false;

	for (size_t i = 0; i < count; i++) {
		uint64_t value;

		if (!nvml_field_value(&fields[i], &value))
			continue;
		total.total += value * scale;
		total.origin = hash_mix(total.origin, fields[i].link);
		has_answer = true;
	}
	if (has_answer)
		entity_add_reading(gpu, total);
	return has_answer;
}

static void read_nvlink(struct reader *self, struct entity *gpu, enum metric_id id,
			enum nvml_field_id all_links_kib, enum nvml_field_id one_link_bytes)
{
	struct nvml_field fields[MOST_LINKS] = { { .id = all_links_kib, .link = NVML_ALL_LINKS },
						 { .id = NVML_FIELD_LINK_COUNT } };
	uint64_t links;

	if (!succeeds(self, self->nvml->get_fields(self->gpu, 2, fields)) ||
	    !nvml_field_value(&fields[1], &links) || !links || links > MOST_LINKS ||
	    add_nvlink_total(gpu, id, fields, 1, 1024))
		return;
	for (uint32_t link = 0; link < links; link++)
		fields[link] = (struct nvml_field){ .id = one_link_bytes, .link = link };
	if (succeeds(self, self->nvml->get_fields(self->gpu, (int)links, fields)))
		add_nvlink_total(gpu, id, fields, links, 1);
}

struct samples {
	struct nvml_process_sample at[LONGEST_LIST];
	unsigned count;
	bool is_complete; /* so a process without a sample was idle */
};

static void read_samples(struct reader *self, struct samples *out)
{
	uint64_t after_us = clock_ns(CLOCK_REALTIME) / 1000 - LOAD_WINDOW_US;
	unsigned count = LONGEST_LIST;
	int status = self->nvml->get_samples(self->gpu, out->at, &count, after_us);

	out->count = status ? 0 : count;
	/* A GPU without any samples has idle processes only if it is idle itself. */
	out->is_complete = status == NVML_NOT_FOUND
				   ? self->batch->of_gpu[self->index].busy_percent == 0
				   : succeeds(self, status);
}

static struct gpu_figures figures_of(const struct nvml_process *process,
				     const struct samples *samples)
{
	struct gpu_figures sum = { 0, 0, bytes_of(process->used_bytes) };
	double count = 0;

	for (const struct nvml_process_sample *sample = samples->at;
	     sample < samples->at + samples->count; sample++) {
		if (sample->pid != process->pid)
			continue;
		sum.busy_percent += gpu_percent(sample->busy_percent);
		sum.memory_busy_percent += gpu_percent(sample->memory_busy_percent);
		count++;
	}
	count = count > 0 ? count : samples->is_complete ? 1 : NAN;
	sum.busy_percent /= count;
	sum.memory_busy_percent /= count;
	return sum;
}

/* @device is the GPU, or one of its MIG instances. Returns NVML's status. */
static int list_processes(struct reader *self, struct nvml_device *device)
{
	struct nvml_process processes[LONGEST_LIST];
	unsigned count = LONGEST_LIST;
	int status = self->nvml->get_processes(device, &count, processes);

	if (status || !count)
		return status;

	struct samples samples = { .count = 0 };

	if (!self->is_split)
		read_samples(self, &samples);
	for (unsigned i = 0; i < count; i++)
		gpus_add_use(self->batch, self->index, processes[i].pid,
			     figures_of(&processes[i], &samples));
	return NVML_SUCCESS;
}

/* Returns true if all are listed. Under MIG, only root gets them from the GPU as a whole. */
static bool read_processes(struct reader *self)
{
	int status = list_processes(self, self->gpu);
	unsigned most = 0;

	if (status != NVML_NO_PERMISSION || !self->is_split)
		return succeeds(self, status);

	bool lists_all = succeeds(self, self->nvml->get_mig_count(self->gpu, &most));

	for (unsigned i = 0; i < most; i++) {
		struct nvml_device *instance;

		status = self->nvml->get_mig_device(self->gpu, i, &instance);
		if (status != NVML_NOT_FOUND)
			lists_all &=
				succeeds(self, status ? status : list_processes(self, instance));
	}
	return lists_all;
}

/* Returns true if its processes are all listed. */
static bool read_gpu(struct reader *self, const struct config *config)
{
	const struct nvml *nvml = self->nvml;
	struct nvml_utilization load;
	struct nvml_pci pci = { 0 };
	char name[NVML_NAME_SIZE + 1] = "";
	unsigned mig_mode = 0, pending_mig_mode;

	if (!succeeds(self, nvml->get_device(self->index, &self->gpu)) ||
	    !succeeds(self, nvml->get_pci(self->gpu, &pci)))
		return false;
	pci.bus_id[sizeof(pci.bus_id) - 1] = '\0';
	succeeds(self, nvml->get_name(self->gpu, name, NVML_NAME_SIZE));
	self->is_split =
		succeeds(self, nvml->get_mig_mode(self->gpu, &mig_mode, &pending_mig_mode)) &&
		mig_mode;
	if (self->is_split)
		batch_note(
			&self->batch->batch, NOTE_FAULT,
			"GPUs in MIG mode have no busy time, and show their memory only to root");
	if (self->is_split || !succeeds(self, nvml->get_utilization(self->gpu, &load)))
		load = (struct nvml_utilization){ UINT32_MAX, UINT32_MAX };

	struct nvml_memory memory = read_memory(self);
	struct gpu_figures figures = { gpu_percent(load.busy_percent),
				       gpu_percent(load.memory_busy_percent),
				       bytes_of(memory.used) };
	struct entity *gpu = gpus_add_gpu(self->batch, self->index, pci.bus_id, name, figures,
					  bytes_of(memory.total));

	if (config->wanted[GPU_NVLINK_TX_BYTES])
		read_nvlink(self, gpu, GPU_NVLINK_TX_BYTES, NVML_FIELD_DATA_TX_KIB,
			    NVML_FIELD_LINK_TX_BYTES);
	if (config->wanted[GPU_NVLINK_RX_BYTES])
		read_nvlink(self, gpu, GPU_NVLINK_RX_BYTES, NVML_FIELD_DATA_RX_KIB,
			    NVML_FIELD_LINK_RX_BYTES);
	return gpus_want_processes(config) && read_processes(self);
}

static int read_gpus(const struct nvml *nvml, const struct input *in, struct gpus_batch *batch)
{
	unsigned found = 0;
	int status = nvml->get_count(&found);
	uint32_t count = status ? 0 : gpus_within_limit(batch, found);
	bool lists_all = !status && count == found;

	if (!status && !count)
		batch_note(&batch->batch, NOTE_FAULT, "NVML shows no GPU");
	for (uint32_t index = 0; index < count; index++) {
		struct reader reader = { nvml, batch, .index = index };

		lists_all &= read_gpu(&reader, in->config);
		if (reader.failure)
			batch_note(&batch->batch, NOTE_FAULT, "GPU %u: figures are missing: %s",
				   index, nvml->describe(reader.failure));
	}
	gpus_finish(batch, in->env, lists_all);
	return status;
}

/* One run, on a thread of its own. */
struct session {
	struct nvml *nvml;
	const struct input *in;
	struct batch *out;
};

static void *run_session(void *argument)
{
	const struct session *session = argument;
	struct nvml *nvml = session->nvml;
	const char *why = nvml_load(nvml);
	int status = why ? 0 : nvml->init();

	if (!why && !status) {
		status = read_gpus(nvml, session->in, (struct gpus_batch *)session->out);
		nvml->shutdown();
	}
	if (why)
		batch_note(session->out, NOTE_FAULT,
			   "no GPU figures: cannot load NVIDIA's library: %s", why);
	if (status)
		batch_note(session->out, NOTE_FAULT, "no GPU figures from NVML: %s",
			   nvml->describe(status));
	/* Each load may leak a descriptor, so it is done again only for another library. */
	if ((why || status == NVML_VERSION_MISMATCH) && nvml_is_replaced(nvml))
		nvml_unload(nvml);
	return NULL;
}

/*
 * A worker's stack is small, and NVML does not say how much it needs, so it gets the usual 8 MiB.
 */
static int collect_nvml(void *state, const struct input *in, struct batch *out)
{
	struct session session = { state, in, out };
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, NVML_STACK_BYTES);

	int err = pthread_create(&thread, &attributes, run_session, &session);

	pthread_attr_destroy(&attributes);
	if (err)
		return -ENOMEM;
	pthread_join(thread, NULL);

	/* A slow run must still leave the GPUs free half of the time. */
	uint64_t took_ns = now_ns() - out->started_ns;
	uint64_t cycle_ns = took_ns + MIN(took_ns, NVML_PATIENCE_NS);

	if (cycle_ns > in->config->interval_ns)
		out->period_ns = roundup(cycle_ns, in->config->interval_ns);
	return 0;
}

static void free_nvml(void *state)
{
	nvml_unload(state);
}

static bool wants_nvml(const struct config *config)
{
	return gpus_are_wanted(config, GPU_NVML);
}

const struct collector nvml_collector = {
	.name = "the GPUs through NVML",
	.per = PER_HOST,
	.patience_ns = NVML_PATIENCE_NS,
	.state_size = sizeof(struct nvml),
	.batch_size = sizeof(struct gpus_batch),
	.is_wanted = wants_nvml,
	.collect = collect_nvml,
	.free = free_nvml,
};
