#include "collect/device/reporters.h"

#include "collect/line.h"
#include "kernel/devlink.h"

static const struct {
	const char *name;
	enum metric_id metric;
} reporters[] = {
	{ "fw", DEVICE_FIRMWARE_ERRORS },    /* mlx5, bnxt_en */
	{ "fw_fatal", DEVICE_FATAL_ERRORS }, /* mlx5 */
};

static int collect_reporters(void *state, const struct input *in, struct batch *out)
{
	struct entity *device = batch_entity(out, ENTITY_DEVICE);

	(void)state;
	for (size_t i = 0; i < LENGTH(reporters); i++) {
		struct reading errors = { &metrics[reporters[i].metric], .value = NAN };

		if (!in->config->wanted[reporters[i].metric])
			continue;

		int err = batch_check(out, devlink_count_errors(&in->env->sockets, in->device.name,
								reporters[i].name, &errors.total));

		if (!err)
			entity_add_reading(device, errors);
		else if (is_unreadable(err))
			entity_add_unreadable(device, errors.metric);
	}
	if (device->unreadable.count)
		out->period_ns = cadence_ns(in->config, CADENCE_BRISK);
	return 0;
}

static bool wants_reporters(const struct config *config)
{
	return !config->sysfs_only &&
	       config_wants(config, DEVICE_FIRMWARE_ERRORS, DEVICE_FATAL_ERRORS);
}

const struct collector reporters_collector = {
	.name = "its devlink health reporters",
	.per = PER_FUNCTION,
	/* The kernel searches all its devlink instances for each request. */
	.cadence = CADENCE_SLOW,
	.is_wanted = wants_reporters,
	.collect = collect_reporters,
};
