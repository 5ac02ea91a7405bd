#include "monitor.h"

#include "base/clock.h"
#include "gather.h"
#include "report/faults.h"
#include "report/groups.h"
#include "source/cpu.h"

struct monitor {
	struct gatherer gatherer;
	struct scene scene;
	struct groups groups[GROUPING_COUNT];
	struct faults faults;
	struct report report;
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
					    &monitor->gatherer.pool)
				 : -ENOMEM;

	if (err) {
		if (env)
			env_free(env);
		free(monitor);
		return err;
	}
	monitor->scene.env = env;
	monitor->scene.pmem_flush = cpu_pmem_flush();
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

	struct pool *pool = monitor->gatherer.pool;

	gather_end(&monitor->gatherer, &monitor->scene);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		groups_free(&monitor->groups[grouping]);
	faults_free(&monitor->faults);
	report_free(&monitor->report);
	free(monitor);
	return pool_stop(pool);
}

bool monitor_is_too_soon(const struct monitor *monitor, uint64_t at_ns)
{
	const struct scene *scene = &monitor->scene;

	return scene->time_ns && at_ns < scene->time_ns + scene->env->config.interval_ns / 4;
}

static void report_owners(struct monitor *monitor)
{
	struct scene *scene = &monitor->scene;

	/* Owners that we failed to look up are not unknown ones, so the groups sit this out. */
	if (scene->lost_owners || monitor->report.arena.failed) {
		vec_each(device, &scene->devices.all)
			memset(device->sole_group, 0, sizeof(device->sole_group));
		return;
	}
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		if (config_groups_by(&scene->env->config, grouping))
			report_groups(&monitor->report, scene, grouping,
				      &monitor->groups[grouping]);
	report_qps(&monitor->report, scene);
}

int monitor_poll(struct monitor *monitor, bool patient, const struct report **out)
{
	struct scene *scene = &monitor->scene;
	struct report *report = &monitor->report;

	report_reset(report);
	report->has_rates = scene->began_ns;
	gather(&monitor->gatherer, scene, patient);
	report->time_ns = clock_ns(CLOCK_REALTIME) - (now_ns() - scene->time_ns);

	report_ports(report, scene);
	report_devices(report, scene);
	report_owners(monitor);
	report_system(report, scene);
	report_faults(report, scene, &monitor->faults);

	*out = report;
	return report->arena.failed ? -ENOMEM : 0;
}
