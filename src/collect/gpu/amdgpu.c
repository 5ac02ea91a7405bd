/* Reads AMD's GPUs from the driver's sysfs files, and their processes from those of KFD. */
#include <inttypes.h>
#include <stdio.h>

#include "base/maybe.h"
#include "collect/gpu/gpus.h"
#include "collect/line.h"
#include "kernel/file.h"
#include "kernel/sysfs.h"

#define DRIVER_DIR "sys/bus/pci/drivers/amdgpu"
#define KFD_DIR "sys/class/kfd/kfd"
#define ADDRESS_SIZE 64
#define PATH_SIZE 320

/* A GPU as KFD names it. One that is partitioned has several. */
struct kfd_node {
	uint64_t gpu_id;
	uint32_t index;
};

/* One run. */
struct reader {
	struct gpus_batch *batch;
	VEC(const char *) gpus; /* PCI addresses, in the order of their indexes */
	VEC(struct kfd_node) nodes;
	int kfd;
	int failure; /* the first error that calls for a message */
};

/* A GPU that lacks a sensor has no such file, or one that says so. */
static double number_in(struct reader *self, struct line line)
{
	uint64_t number;

	if (is_unreadable(line.err) && line.err != -ENODEV && line.err != -EINVAL && !self->failure)
		self->failure = line.err;
	return text_to_u64(line.text, &number) ? (double)number : NAN;
}

static int by_address(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void read_gpu(struct reader *self, int driver, uint32_t index)
{
	struct batch *out = &self->batch->batch;
	const char *address = self->gpus.at[index];
	int dir = batch_check(out, dir_open(driver, address));
	struct gpu_figures figures = NO_GPU_FIGURES;

	self->failure = 0;
	/* Reading a sensor would wake a GPU that is asleep. */
	if (strcmp(line_read(out, dir, "power/runtime_status").text, "suspended") != 0) {
		figures.busy_percent =
			gpu_percent(number_in(self, line_read(out, dir, "gpu_busy_percent")));
		figures.memory_busy_percent =
			gpu_percent(number_in(self, line_read(out, dir, "mem_busy_percent")));
	}
	figures.used_bytes = number_in(self, line_read(out, dir, "mem_info_vram_used"));
	gpus_add_gpu(self->batch, index, address, line_read(out, dir, "product_name").text, figures,
		     number_in(self, line_read(out, dir, "mem_info_vram_total")));
	fd_close(dir);
	if (self->failure)
		batch_note(out, NOTE_FAULT, "GPU %" PRIu32 " (%s): figures are missing: %s", index,
			   address, error_text(self->failure));
}

static bool find_property(const char *text, const char *key, uint64_t *out)
{
	text = text_find_field(text, key);
	return text && text_take_u64(&text, out);
}

/* @location is the bus, the device and the function in 8, 5 and 3 bits. */
static bool find_gpu(const struct reader *self, uint64_t domain, uint64_t location, uint32_t *index)
{
	char address[ADDRESS_SIZE];

	snprintf(address, sizeof(address), "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIx64,
		 domain, location >> 8, location >> 3 & 31, location & 7);
	for (*index = 0; *index < self->gpus.count; ++*index)
		if (strcmp(self->gpus.at[*index], address) == 0)
			return true;
	return false;
}

static void add_node(struct reader *self, const char *name)
{
	char path[PATH_SIZE], text[4096];
	uint64_t domain = 0, location;
	struct kfd_node node;
	struct line id =
		line_read(&self->batch->batch, self->kfd, "topology/nodes/%s/gpu_id", name);
	int result = id.err;

	/* A CPU's node has the id 0. */
	if (text_to_u64(id.text, &node.gpu_id) && node.gpu_id) {
		snprintf(path, sizeof(path), "topology/nodes/%s/properties", name);
		result = file_read(self->kfd, path, text, sizeof(text));
		find_property(text, "domain ", &domain);
		/* A partition has its number in place of the function's. */
		if (find_property(text, "location_id ", &location) &&
		    (find_gpu(self, domain, location, &node.index) ||
		     find_gpu(self, domain, location & ~UINT64_C(7), &node.index)))
			arena_add(&self->batch->batch.arena, &self->nodes, node);
	}
	/* The kernel refuses the node of a GPU that our cgroup may not open. */
	if (batch_check(&self->batch->batch, result) < 0)
		self->failure = result;
}

/* A process has a file for every GPU, and uses those on which it holds memory. */
static void add_process(struct reader *self, const char *name)
{
	double used_bytes[LIMIT_GPUS] = { 0 };
	uint64_t pid;

	if (!text_to_u64(name, &pid) || pid > UINT32_MAX)
		return;
	vec_each(node, &self->nodes) {
		struct line vram = line_read(&self->batch->batch, self->kfd,
					     "proc/%s/vram_%" PRIu64, name, node->gpu_id);

		maybe_add(&used_bytes[node->index], number_in(self, vram));
	}
	for (uint32_t index = 0; index < self->gpus.count; index++)
		if (used_bytes[index] > 0)
			gpus_add_use(self->batch, index, (uint32_t)pid,
				     (struct gpu_figures){ NAN, NAN, used_bytes[index] });
}

/* Returns true if all are listed. */
static bool read_processes(struct reader *self, const struct env *env)
{
	struct batch *out = &self->batch->batch;

	self->failure = 0;
	self->kfd = env_open(env, KFD_DIR);

	struct listing nodes = dir_list(&out->arena, self->kfd, "topology/nodes");
	struct listing pids = dir_list(&out->arena, self->kfd, "proc");
	int err = nodes.err ? nodes.err : pids.err;

	listing_each(node, nodes)
		add_node(self, node);
	listing_each(pid, pids)
		add_process(self, pid);
	err = err ? err : self->failure;
	fd_close(self->kfd);
	if (err)
		batch_note(out, NOTE_FAULT,
			   "the GPUs' processes are not all known (%s/" KFD_DIR ": %s)",
			   env_root(env), error_text(err));
	return !err;
}

static int collect_amdgpu(void *state, const struct input *in, struct batch *out)
{
	struct reader self = { .batch = (struct gpus_batch *)out };
	int driver = env_open(in->env, DRIVER_DIR);
	struct listing entries = dir_list(&out->arena, driver, ".");

	(void)state;
	listing_each(name, entries)
		if (sysfs_is_pci_address(name))
			arena_add(&out->arena, &self.gpus, name);

	size_t found = self.gpus.count;

	vec_sort(&self.gpus, by_address);
	self.gpus.count = gpus_within_limit(self.batch, found);
	vec_each(address, &self.gpus)
		read_gpu(&self, driver, (uint32_t)(address - self.gpus.at));
	fd_close(driver);
	if (!found)
		batch_note(out, NOTE_FAULT, "no AMD GPU found (%s/" DRIVER_DIR ": %s)",
			   env_root(in->env),
			   entries.err ? error_text(entries.err) : "it has none");
	else if (gpus_want_processes(in->config))
		gpus_finish(self.batch, in->env,
			    read_processes(&self, in->env) && found == self.gpus.count);
	return 0;
}

static bool wants_amdgpu(const struct config *config)
{
	return gpus_are_wanted(config, GPU_AMDGPU);
}

const struct collector amdgpu_collector = {
	.name = "the GPUs through amdgpu",
	.per = PER_HOST,
	.batch_size = sizeof(struct gpus_batch),
	.is_wanted = wants_amdgpu,
	.collect = collect_amdgpu,
};
