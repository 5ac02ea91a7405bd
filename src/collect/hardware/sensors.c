/*
 * The temperatures of an adapter and its transceivers. Each value is a firmware command on mlx5, so
 * this runs only after the device has answered, and reads limits seldom.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "collect/hardware/hardware.h"
#include "collect/port/ports.h"
#include "kernel/file.h"

/* Sensors without a value or a limit give 0, or all ones. */
#define HOTTEST_CELSIUS 200
#define LOWEST_LIMIT_CELSIUS 40

struct sensor_reader {
	const struct config *config;
	const struct sensors_batch *previous; /* may be NULL */
	struct sensors_batch *out;
	int hwmons;	  /* the function's hwmon/ */
	int hwmon;	  /* the directory in it that is being read, */
	const char *name; /* and its name */
};

static int read_file(const struct sensor_reader *reader, uint64_t channel, const char *what,
		     char text[NUMBER_SIZE])
{
	char path[2 * NUMBER_SIZE];

	snprintf(path, sizeof(path), "temp%" PRIu64 "_%s", channel, what);
	return batch_check(&reader->out->batch,
			   file_read_line(reader->hwmon, path, text, NUMBER_SIZE));
}

static double read_celsius(const struct sensor_reader *reader, uint64_t channel, const char *what)
{
	char text[NUMBER_SIZE];
	const char *at = text;
	int64_t thousandths;

	read_file(reader, channel, what, text);
	if (!text_take_i64(&at, &thousandths) || *at || !thousandths ||
	    imaxabs(thousandths) > INT64_C(1000) * HOTTEST_CELSIUS)
		return NAN;
	return (double)thousandths / 1000;
}

static double read_limit(const struct sensor_reader *reader, uint64_t channel,
			 const struct sensor *sensor)
{
	const struct sensor *known =
		reader->previous ? find_keyed(&reader->previous->sensors, sensor->key) : NULL;

	/* Near the limit it is read again: the transceiver may be another by now. */
	if (known && sensor->celsius < known->critical_celsius - 10)
		return known->critical_celsius;

	double limit = reader->config->judges_health ? read_celsius(reader, channel, "crit") : NAN;

	return limit >= LOWEST_LIMIT_CELSIUS ? limit : NAN;
}

static int read_sensor(void *context, const char *file)
{
	const struct sensor_reader *reader = context;
	char label[NUMBER_SIZE];
	uint64_t channel;

	if (!text_take(&file, "temp") || !text_take_u64(&file, &channel) ||
	    strcmp(file, "_input") != 0)
		return 0;
	read_file(reader, channel, "label", label);

	struct sensor sensor = { hash_mix(hash_text(reader->name), channel),
				 .is_module = strncasecmp(label, "module", strlen("module")) == 0 };

	if (!reader->config->wanted[sensor.is_module ? DEVICE_MODULE_TEMPERATURE_CELSIUS
						     : DEVICE_TEMPERATURE_CELSIUS])
		return 0;
	sensor.celsius = read_celsius(reader, channel, "input");
	if (isnan(sensor.celsius))
		return 0;
	sensor.critical_celsius = read_limit(reader, channel, &sensor);
	arena_add(&reader->out->batch.arena, &reader->out->sensors, sensor);
	return 0;
}

static int read_hwmon(void *context, const char *name)
{
	struct sensor_reader *reader = context;

	reader->name = name;
	reader->hwmon = dir_open(reader->hwmons, name);
	batch_check(&reader->out->batch, dir_list(reader->hwmon, ".", read_sensor, reader));
	fd_close(reader->hwmon);
	return 0;
}

static int collect_sensors(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	struct sensor_reader reader = { in->config, (const void *)in->previous,
					.out = (struct sensors_batch *)out };
	struct entity *device = batch_entity(out, ENTITY_DEVICE);

	(void)state;
	if (ports->is_gone || ports->is_failing)
		return COLLECT_UNCHANGED;
	reader.hwmons = env_open(in->env, CLASS_DIR "/%s/device/hwmon", in->device.name);
	batch_check(out, dir_list(reader.hwmons, ".", read_hwmon, &reader));
	fd_close(reader.hwmons);
	vec_sort(&reader.out->sensors, compare_keys);
	vec_each(sensor, &reader.out->sensors)
		entity_raise_gauge(device,
				   sensor->is_module ? DEVICE_MODULE_TEMPERATURE_CELSIUS
						     : DEVICE_TEMPERATURE_CELSIUS,
				   sensor->celsius);
	hardware_rest(out, in, reader.hwmons != -ENOENT);
	return 0;
}

static bool wants_sensors(const struct config *config)
{
	return config_wants(config, DEVICE_TEMPERATURE_CELSIUS, DEVICE_MODULE_TEMPERATURE_CELSIUS);
}

const struct collector sensors_collector = {
	.name = "its temperatures",
	.per = PER_DEVICE,
	.after = &ports_collector,
	.batch_size = sizeof(struct sensors_batch),
	.is_wanted = wants_sensors,
	.collect = collect_sensors,
};
