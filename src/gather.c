#include "gather.h"

#include "base/clock.h"
#include "job/gpus.h"
#include "job/host.h"
#include "job/pause.h"

#define LOOKUP_PATIENCE_NS (2 * SECOND_NS)
/* Waking this much too late means that the whole process stood still. */
#define OVERSLEPT_NS (250 * MS_NS)
#define HELD_BACK_WAIT_NS (50 * MS_NS)

/* Each step needs the one before, and stops waiting at this percentage of the deadline. */
enum {
	DEVICES_FOUND = 25,
	DEVICES_READ = 60,
	PROCESSES_READ = 85,
	ALL_READ = 100
};

static void receive(struct scene *scene)
{
	struct ring *ring = scene->env->ring;
	uint64_t until_ns = 0;

	while (!ring_is_empty(ring)) {
		struct batch *batch = ring_pop(ring);

		if (batch && batch->kind < BATCH_DISCOVERY) {
			devices_receive(&scene->devices, batch);
		} else if (batch) {
			batch_free(scene->latest[batch->kind]);
			scene->latest[batch->kind] = batch;
		} else {
			/* A producer lost its CPU halfway, and batches may lie behind it. */
			until_ns = until_ns ? until_ns : now_ns() + HELD_BACK_WAIT_NS;
			if (now_ns() >= until_ns)
				return;
			nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
		}
	}
}

static void await(struct gatherer *self, unsigned percent)
{
	uint64_t deadline_ns = self->scene->env->config.deadline_ns;
	uint64_t share_ns = deadline_ns / 100 * percent;

	pool_wait(self->pool, false, self->clock_ns + share_ns);
	/* The workers stood still with us, so the devices are not to blame. */
	if (!self->overslept && now_ns() > self->clock_ns + share_ns + OVERSLEPT_NS) {
		self->overslept = true;
		self->clock_ns = now_ns();
		self->scene->deadline_ns = self->clock_ns + deadline_ns;
		pool_wait(self->pool, false, self->clock_ns + share_ns);
	}
	receive(self->scene);
}

/* A single report has no next poll to make up for what is slow. The steps' clock stands still. */
static void await_patiently(struct gatherer *self, uint64_t until_ns)
{
	uint64_t before_ns = now_ns();

	if (!self->patient)
		return;
	pool_wait(self->pool, true, until_ns);
	self->clock_ns += now_ns() - before_ns;
	receive(self->scene);
}

static bool is_busy(const struct gatherer *self, const struct job *job)
{
	return job && pool_is_busy(self->pool, job);
}

/* One of the host's jobs, or NULL if it is busy or memory is short. */
static struct job *idle_job(struct gatherer *self, enum batch_kind kind)
{
	static struct job *(*const makers[BATCH_KINDS])(struct env *) = {
		[BATCH_DISCOVERY] = discovery_job_new, [BATCH_PAUSE] = pause_job_new,
		[BATCH_PROCESSES] = processes_job_new, [BATCH_CMDLINES] = cmdlines_job_new,
		[BATCH_USERS] = users_job_new,	       [BATCH_GPUS] = gpus_job_new,
		[BATCH_HOST] = host_job_new,
	};

	if (!self->jobs[kind])
		self->jobs[kind] = makers[kind](self->scene->env);
	return is_busy(self, self->jobs[kind]) ? NULL : self->jobs[kind];
}

static void start(struct gatherer *self, enum batch_kind kind)
{
	struct job *job = idle_job(self, kind);

	if (job)
		pool_start(self->pool, job);
}

static void find_devices(struct gatherer *self)
{
	struct scene *scene = self->scene;

	start(self, BATCH_DISCOVERY);
	/* Without a list there is nothing else to spend the time on. */
	await(self, scene->latest[BATCH_DISCOVERY] ? DEVICES_FOUND : ALL_READ);
	if (scene->latest[BATCH_DISCOVERY])
		devices_follow(&scene->devices, self->pool,
			       (const void *)scene->latest[BATCH_DISCOVERY]);
	atomic_store_explicit(&scene->env->device_count, scene->devices.all.count,
			      memory_order_relaxed);
}

static void start_ports(const struct gatherer *self, struct device *device)
{
	struct env *env = self->scene->env;

	if (is_busy(self, device->ports_job))
		return;
	/* These jobs know the device by name. Replacing stuck ones would pile up threads. */
	if (device->renamed) {
		pool_retire(self->pool, device->ports_job);
		pool_retire(self->pool, device->peaks_job);
		device->ports_job = device->peaks_job = NULL;
		device->renamed = false;
		/* The new job may choose other sources, so no rate spans the two. */
		vec_each(past, &device->pasts)
			history_advance(&past->counters, 0);
	}
	if (!device->ports_job)
		device->ports_job = ports_job_new(env, &device->id);
	if (device->ports_job)
		pool_start(self->pool, device->ports_job);
	if (!device->peaks_job &&
	    config_wants_any(&env->config, PORT_TX_PEAK_BPS, PORT_RX_PEAK_BPS)) {
		device->peaks_job = peaks_job_new(env, &device->id);
		if (device->peaks_job)
			pool_repeat(self->pool, device->peaks_job);
	}
}

static void start_owners(const struct gatherer *self, struct device *device)
{
	struct env *env = self->scene->env;

	if (!device->owners_job && device->id.has_netlink)
		device->owners_job = owners_job_new(env, &device->id);
	if (!device->owners_job || is_busy(self, device->owners_job))
		return;
	owners_job_update(device->owners_job, &device->id,
			  device_first_needed_gain(device, &env->config));
	device->owners_started_ns = self->scene->began_ns;
	pool_start(self->pool, device->owners_job);
}

static void read_devices(struct gatherer *self)
{
	struct scene *scene = self->scene;
	const struct config *config = &scene->env->config;

	vec_each(device, &scene->devices.all)
		start_ports(self, device);
	if (config->wants_owners)
		vec_each(device, &scene->devices.all)
			start_owners(self, device);
	if (config_wants_any(config, HOST_MEMORY_TOTAL_BYTES, HUGEPAGES_FREE_PAGES) ||
	    config->wanted[GROUP_MEMORY_PERCENT])
		start(self, BATCH_HOST);
	if (config_wants_any(config, GROUP_GPUS, GROUP_GPU_MEMORY_BYTES) ||
	    config_wants_any(config, GPU_BUSY_PERCENT, GPU_MEMORY_TOTAL_BYTES))
		start(self, BATCH_GPUS);
	await(self, DEVICES_READ);
	await_patiently(self, scene->began_ns + DUMP_PATIENCE_NS);
}

static void start_pause(struct gatherer *self)
{
	struct scene *scene = self->scene;
	struct job *job = config_wants_any(&scene->env->config, TX_PAUSE, PAUSE_STORMS)
				  ? idle_job(self, BATCH_PAUSE)
				  : NULL;
	/* With no port left, it must still run once to clear its faults. */
	bool has_work = scene->latest[BATCH_PAUSE] && scene->latest[BATCH_PAUSE]->notes;

	if (!job)
		return;
	vec_each(device, &scene->devices.all) {
		for (size_t i = 0;
		     device->id.is_live && device->ports && i < device->ports->ports.count; i++) {
			const struct port_reading *port = &device->ports->ports.at[i];

			if (!link_is_ethernet(&port->link))
				continue;
			/* A slow device must not hold up the one job that all share. */
			pause_job_add(job, device->id.key, port->number,
				      scene_ports(scene, device) ? &port->link : NULL);
			has_work = true;
		}
	}
	if (has_work)
		pool_start(self->pool, job);
}

static void list_owners(struct scene *scene)
{
	struct keys *owners = &scene->owners;

	owners->count = 0;
	vec_each(device, &scene->devices.all) {
		device_adopt_owners(device);
		for (size_t i = 0; device->owners && i < device->owners->holdings.count; i++) {
			owner_id owner = device->owners->holdings.at[i].owner;

			scene->lost_owners |= owner_pid(owner) && vec_add(owners, owner);
		}
	}
	keys_sort(owners);
	scene->too_many_processes = owners->count > LIMIT_PROCESSES;
	if (scene->too_many_processes)
		owners->count = LIMIT_PROCESSES;
}

/* Looks up every owner, or with BATCH_USERS its user. Returns false if no batch is to come. */
static bool start_lookup(struct gatherer *self, enum batch_kind kind)
{
	const struct scene *scene = self->scene;

	if (!scene->owners.count || is_busy(self, self->jobs[kind]))
		return false;

	struct lookup_job *lookup = (struct lookup_job *)idle_job(self, kind);
	int err = lookup ? 0 : -ENOMEM;

	if (lookup)
		lookup->keys.count = 0;
	for (size_t i = 0; !err && i < scene->owners.count; i++) {
		const struct process *process = scene_process(scene, scene->owners.at[i]);

		if (kind != BATCH_USERS)
			err = vec_add(&lookup->keys, scene->owners.at[i]);
		else if (process)
			err = vec_add(&lookup->keys, process->status.uid);
	}
	if (!err) {
		keys_sort(&lookup->keys);
		lookup->job.is_patient = true;
		pool_start(self->pool, &lookup->job);
	}
	return true;
}

static void note_who_is_late(const struct gatherer *self)
{
	struct scene *scene = self->scene;

	for (enum batch_kind kind = BATCH_DISCOVERY; kind < BATCH_KINDS; kind++)
		scene->is_late[kind] = is_busy(self, self->jobs[kind]);
	vec_each(device, &scene->devices.all) {
		device->ports_are_late = is_busy(self, device->ports_job);
		device->owners_are_overdue =
			is_busy(self, device->owners_job) &&
			now_ns() >= device->owners_started_ns + DUMP_PATIENCE_NS;
	}
	/* A job that was not busy just now has published all it had. */
	receive(scene);
}

/* It ended without a word, for lack of memory or descriptors. A slow one is another matter. */
static bool was_lost(const struct scene *scene, enum batch_kind kind)
{
	return !scene_fresh(scene, kind) && !scene->is_late[kind];
}

static void read_the_rest(struct gatherer *self)
{
	struct scene *scene = self->scene;
	const struct config *config = &scene->env->config;
	bool describes = config->detailed && config_groups_by(config, BY_PID);

	start_pause(self);
	list_owners(scene);

	bool expects_processes = start_lookup(self, BATCH_PROCESSES);

	if (describes)
		start_lookup(self, BATCH_CMDLINES);
	await(self, PROCESSES_READ);
	await_patiently(self, now_ns() + LOOKUP_PATIENCE_NS);

	bool expects_users =
		(describes || config_groups_by(config, BY_USER)) && start_lookup(self, BATCH_USERS);

	await_patiently(self, now_ns() + LOOKUP_PATIENCE_NS);
	await(self, ALL_READ);
	note_who_is_late(self);
	scene->lost_owners |= (expects_processes && was_lost(scene, BATCH_PROCESSES)) ||
			      (expects_users && config_groups_by(config, BY_USER) &&
			       was_lost(scene, BATCH_USERS));
}

/* Receivers take rates from the report's time, so it is when the counters were read. */
static uint64_t time_of_reading(const struct scene *scene)
{
	uint64_t earliest_ns = UINT64_MAX;

	vec_each(device, &scene->devices.all) {
		const struct ports_batch *batch = scene_ports(scene, device);

		for (size_t i = 0; batch && i < batch->ports.count; i++)
			if (batch->ports.at[i].samples.count &&
			    batch->ports.at[i].time_ns < earliest_ns)
				earliest_ns = batch->ports.at[i].time_ns;
	}
	return earliest_ns == UINT64_MAX ? scene->began_ns : earliest_ns;
}

void gather(struct gatherer *self, struct scene *scene, bool patient)
{
	self->scene = scene;
	self->patient = patient;
	self->overslept = false;
	self->clock_ns = scene->began_ns = now_ns();
	scene->deadline_ns = scene->began_ns + scene->env->config.deadline_ns;
	scene->lost_owners = false;

	pool_begin_round(self->pool);
	find_devices(self);
	read_devices(self);
	read_the_rest(self);
	scene->time_ns = time_of_reading(scene);
}

void gather_end(struct gatherer *self, struct scene *scene)
{
	devices_free(&scene->devices, self->pool);
	for (enum batch_kind kind = BATCH_DISCOVERY; kind < BATCH_KINDS; kind++) {
		pool_retire(self->pool, self->jobs[kind]);
		batch_free(scene->latest[kind]);
	}
	vec_free(&scene->owners);
	history_free(&scene->dropped);
}
