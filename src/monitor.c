#include "monitor.h"

#include "base/clock.h"
#include "job/gpus.h"
#include "job/host.h"
#include "job/pause.h"
#include "report/faults.h"
#include "report/groups.h"
#include "source/cpu.h"

#define DUMP_PATIENCE_NS (30 * SECOND_NS)
#define LOOKUP_PATIENCE_NS (2 * SECOND_NS)
/* Waking this much too late means that the whole process stood still. */
#define OVERSLEPT_NS (250 * MS_NS)
#define HELD_BACK_WAIT_NS (50 * MS_NS)

/* Each step of a poll needs the one before, and stops waiting at this percentage of the deadline.
 */
enum {
	DEVICES_FOUND = 25,
	DEVICES_READ = 60,
	PROCESSES_READ = 85,
	ALL_READ = 100
};

static const struct {
	struct job *(*make)(struct env *env);
	const char *subject;
} host_jobs[BATCH_KINDS] = {
	[BATCH_DISCOVERY] = { discovery_job_new, "the list of devices" },
	[BATCH_PAUSE] = { pause_job_new, "the pause counters" },
	[BATCH_PROCESSES] = { processes_job_new, "the processes' details" },
	[BATCH_CMDLINES] = { cmdlines_job_new, "the command lines" },
	[BATCH_USERS] = { users_job_new, "the user names" },
	[BATCH_GPUS] = { gpus_job_new, "the GPU daemon's figures" },
	[BATCH_HOST] = { host_job_new, "the host's memory figures" },
};

struct monitor {
	struct scene scene;
	struct job *jobs[BATCH_KINDS]; /* the host's, made when first needed */
	struct groups groups[GROUPING_COUNT];
	struct faults faults;
	struct report report;
	bool wants_owners;

	/* During a poll. */
	uint64_t clock_ns; /* from which the steps count */
	bool patient, overslept;
	bool too_many_processes;
};

static void release_env(void *env)
{
	env_free(env);
}

int monitor_new(struct config *config, struct monitor **out)
{
	struct env *env = env_new(config);
	struct monitor *monitor = calloc(1, sizeof(*monitor));
	int err = env && monitor ? pool_new(env->config.peak_interval_ns, release_env, env,
					    &monitor->scene.pool)
				 : -ENOMEM;

	if (err) {
		if (env)
			env_free(env);
		free(monitor);
		return err;
	}
	monitor->scene.env = env;
	monitor->scene.pmem_flush = cpu_pmem_flush();
	monitor->wants_owners = config_wants_owners(&env->config);
	*out = monitor;
	return 0;
}

const struct config *monitor_config(const struct monitor *monitor)
{
	return &monitor->scene.env->config;
}

bool monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return true;

	struct pool *pool = monitor->scene.pool;

	devices_free(&monitor->scene.devices, pool);
	for (enum batch_kind kind = 0; kind < BATCH_KINDS; kind++) {
		pool_retire(pool, monitor->jobs[kind]);
		batch_free(monitor->scene.latest[kind]);
	}
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		groups_free(&monitor->groups[grouping]);
	vec_free(&monitor->scene.owners);
	faults_free(&monitor->faults);
	report_free(&monitor->report);
	free(monitor);
	return pool_stop(pool);
}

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
			/* A producer lost its CPU halfway, and finished batches may lie behind it.
			 */
			until_ns = until_ns ? until_ns : now_ns() + HELD_BACK_WAIT_NS;
			if (now_ns() >= until_ns)
				return;
			nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
		}
	}
}

static void await(struct monitor *monitor, unsigned percent)
{
	struct scene *scene = &monitor->scene;
	uint64_t deadline_ns = scene->env->config.deadline_ns;
	uint64_t until_ns = monitor->clock_ns + deadline_ns / 100 * percent;

	pool_wait(scene->pool, false, until_ns);
	/* The workers stood still with us, so the devices are not to blame. */
	if (!monitor->overslept && now_ns() > until_ns + OVERSLEPT_NS) {
		monitor->overslept = true;
		monitor->clock_ns = now_ns();
		scene->deadline_ns = monitor->clock_ns + deadline_ns;
		pool_wait(scene->pool, false, monitor->clock_ns + deadline_ns / 100 * percent);
	}
	receive(scene);
}

/* A single report has no next poll to make up for what is slow. The steps' clock stands still. */
static void await_patiently(struct monitor *monitor, uint64_t until_ns)
{
	uint64_t before_ns = now_ns();

	if (!monitor->patient)
		return;
	pool_wait(monitor->scene.pool, true, until_ns);
	monitor->clock_ns += now_ns() - before_ns;
	receive(&monitor->scene);
}

/* One of the host's jobs, or NULL if it is busy or memory is short. */
static struct job *idle_job(struct monitor *monitor, enum batch_kind kind)
{
	struct job **job = &monitor->jobs[kind];

	if (!*job)
		*job = host_jobs[kind].make(monitor->scene.env);
	return *job && !pool_is_busy(monitor->scene.pool, *job) ? *job : NULL;
}

static void start(struct monitor *monitor, enum batch_kind kind)
{
	struct job *job = idle_job(monitor, kind);

	if (job)
		pool_start(monitor->scene.pool, job);
}

static void find_devices(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;

	start(monitor, BATCH_DISCOVERY);
	/* Without a list there is nothing else to spend the time on. */
	await(monitor, scene->latest[BATCH_DISCOVERY] ? DEVICES_FOUND : ALL_READ);
	if (scene->latest[BATCH_DISCOVERY])
		devices_follow(&scene->devices, scene->pool,
			       (const void *)scene->latest[BATCH_DISCOVERY]);
	atomic_store_explicit(&scene->env->device_count, scene->devices.all.count,
			      memory_order_relaxed);
}

static void read_devices(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;
	const struct config *config = &scene->env->config;

	monitor->report.time_ns = clock_ns(CLOCK_REALTIME);
	vec_each(device, &scene->devices.all)
		device_start_ports(device, scene->pool, scene->env);
	if (monitor->wants_owners)
		vec_each(device, &scene->devices.all)
			device_start_owners(device, scene->pool, scene->env);
	if (config_wants_any(config, HOST_MEMORY_TOTAL_BYTES, HUGEPAGES_FREE_PAGES) ||
	    config->wanted[GROUP_MEMORY_PERCENT])
		start(monitor, BATCH_HOST);
	if (config_wants_any(config, GROUP_GPUS, GROUP_GPU_MEMORY_BYTES) ||
	    config_wants_any(config, GPU_BUSY_PERCENT, GPU_MEMORY_TOTAL_BYTES))
		start(monitor, BATCH_GPUS);
	await(monitor, DEVICES_READ);
	await_patiently(monitor, scene->began_ns + DUMP_PATIENCE_NS);
}

static void start_pause(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;
	struct job *job = config_wants_any(&scene->env->config, TX_PAUSE, PAUSE_STORMS)
				  ? idle_job(monitor, BATCH_PAUSE)
				  : NULL;
	bool any = scene->latest[BATCH_PAUSE] && scene->latest[BATCH_PAUSE]->notes;

	vec_each(device, &scene->devices.all) {
		/* A device that is slow to answer must not hold up the one job that all share. */
		const struct ports_batch *batch =
			job && device->id.is_live ? scene_ports(scene, device) : NULL;

		for (size_t i = 0; batch && i < batch->ports.count; i++) {
			const struct port_reading *port = &batch->ports.at[i];

			if (link_is_ethernet(&port->link) && port->link.netdev[0]) {
				pause_job_add(job, device->id.key, port->number, &port->link);
				any = true;
			}
		}
	}
	if (job && any)
		pool_start(scene->pool, job);
}

static void sort_unique(struct keys *keys)
{
	size_t kept = 0;

	vec_sort(keys, compare_keys);
	vec_each(key, keys)
		if (!kept || keys->at[kept - 1] != *key)
			keys->at[kept++] = *key;
	keys->count = kept;
}

/* An owner that is left out, for lack of memory or past the limit, counts as unknown. */
static void list_owners(struct monitor *monitor)
{
	struct keys *owners = &monitor->scene.owners;

	owners->count = 0;
	vec_each(device, &monitor->scene.devices.all) {
		device_adopt_owners(device);
		for (size_t i = 0; device->owners && i < device->owners->holdings.count; i++)
			if (owner_pid(device->owners->holdings.at[i].owner) &&
			    vec_add(owners, device->owners->holdings.at[i].owner))
				monitor->report.arena.failed = true;
	}
	sort_unique(owners);
	monitor->too_many_processes = owners->count > LIMIT_PROCESSES;
	if (monitor->too_many_processes)
		owners->count = LIMIT_PROCESSES;
}

/* Looks up every owner, or with BATCH_USERS the user of every owner. */
static void start_lookup(struct monitor *monitor, enum batch_kind kind)
{
	const struct scene *scene = &monitor->scene;
	struct lookup_job *lookup =
		scene->owners.count ? (struct lookup_job *)idle_job(monitor, kind) : NULL;

	if (!lookup)
		return;
	lookup->keys.count = 0;
	vec_each(owner, &scene->owners) {
		const struct process *process = scene_process(scene, *owner);

		if ((kind != BATCH_USERS || process) &&
		    vec_add(&lookup->keys, kind == BATCH_USERS ? process->status.uid : *owner))
			return;
	}
	sort_unique(&lookup->keys);
	lookup->job.is_patient = true;
	pool_start(scene->pool, &lookup->job);
}

static void read_the_rest(struct monitor *monitor)
{
	const struct config *config = &monitor->scene.env->config;
	bool describes = config->detailed && config_groups_by(config, BY_PID);

	start_pause(monitor);
	list_owners(monitor);
	start_lookup(monitor, BATCH_PROCESSES);
	if (describes)
		start_lookup(monitor, BATCH_CMDLINES);
	await(monitor, PROCESSES_READ);
	await_patiently(monitor, now_ns() + LOOKUP_PATIENCE_NS);
	if (describes || config_groups_by(config, BY_USER)) {
		start_lookup(monitor, BATCH_USERS);
		await_patiently(monitor, now_ns() + LOOKUP_PATIENCE_NS);
	}
	await(monitor, ALL_READ);
}

/* It ended without a word, for lack of memory or descriptors. A slow one is another matter. */
static bool lost_lookup(struct monitor *monitor, enum batch_kind kind)
{
	const struct job *job = monitor->jobs[kind];

	return monitor->scene.owners.count && !scene_fresh(&monitor->scene, kind) &&
	       !(job && pool_is_busy(monitor->scene.pool, job));
}

static void report_owners(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;
	const struct config *config = &scene->env->config;

	/* Owners that we failed to look up are not unknown ones, so the groups sit this poll out.
	 */
	if (monitor->report.arena.failed || lost_lookup(monitor, BATCH_PROCESSES) ||
	    (config_groups_by(config, BY_USER) && lost_lookup(monitor, BATCH_USERS))) {
		vec_each(device, &scene->devices.all)
			memset(device->sole_group, 0, sizeof(device->sole_group));
		return;
	}
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		if (config_groups_by(config, grouping))
			report_groups(&monitor->report, scene, grouping,
				      &monitor->groups[grouping]);
	report_qps(&monitor->report, scene);
}

static void raise_unmatched(struct monitor *monitor, const struct patterns *patterns,
			    const char *what)
{
	vec_each(pattern, patterns)
		if (!atomic_load_explicit(&(*pattern)->matched, memory_order_relaxed))
			faults_raise(&monitor->faults,
				     report_text(&monitor->report,
						 "the pattern \"%s\" matches no %s",
						 (*pattern)->text, what));
}

static void report_faults(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;
	const struct config *config = &scene->env->config;
	struct faults *faults = &monitor->faults;
	struct report *report = &monitor->report;
	bool knows_counters = scene->devices.all.count;

	for (enum batch_kind kind = BATCH_DISCOVERY; kind < BATCH_KINDS; kind++) {
		faults_collect(faults, report, scene->latest[kind]);
		if (monitor->jobs[kind] && pool_is_busy(scene->pool, monitor->jobs[kind]))
			faults_raise(faults, report_text(report, "%s did not come by the deadline",
							 host_jobs[kind].subject));
	}
	vec_each(device, &scene->devices.all) {
		knows_counters &= device->ports != NULL;
		faults_collect(faults, report, (const struct batch *)device->ports);
		faults_collect(faults, report, (const struct batch *)device->owners);
		if (monitor->patient && device->owners_job && !device->owners)
			faults_raise(faults, report_text(report,
							 "%s: its owners are missing: the dump of "
							 "its resources did not end within 30 s",
							 device->id.name));
	}
	if (monitor->too_many_processes)
		faults_raise(faults, report_text(report,
						 "more than the limit of %d processes: the "
						 "youngest count as _unknown",
						 LIMIT_PROCESSES));
	if (scene->latest[BATCH_DISCOVERY]) {
		raise_unmatched(monitor, &config->devices, "device");
		raise_unmatched(monitor, &config->excluded_devices, "device");
	}
	if (knows_counters)
		raise_unmatched(monitor, &config->metrics, "metric");
	faults_tell(faults, report);
}

int monitor_poll(struct monitor *monitor, bool patient, const struct report **out)
{
	struct scene *scene = &monitor->scene;
	struct report *report = &monitor->report;
	uint64_t now = now_ns();

	report_reset(report);
	report->has_rates = scene->began_ns;
	scene->elapsed_ns = scene->began_ns ? now - scene->began_ns : 0;
	scene->began_ns = monitor->clock_ns = now;
	scene->deadline_ns = now + scene->env->config.deadline_ns;
	monitor->patient = patient;
	monitor->overslept = false;

	pool_begin_round(scene->pool);
	find_devices(monitor);
	read_devices(monitor);
	read_the_rest(monitor);

	report_ports(report, scene);
	report_devices(report, scene);
	report_owners(monitor);
	report_system(report, scene);
	report_faults(monitor);

	*out = report;
	return report->arena.failed ? -ENOMEM : 0;
}
