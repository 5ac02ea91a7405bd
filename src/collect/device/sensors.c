/*
 * The temperatures of an adapter and its transceivers. Each value is a firmware command on mlx5, so
 * this runs only after the device has answered, and reads limits seldom.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "collect/device/hardware.h"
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
	const char *name; /* of the directory in it that is being searched */
};

static void read_file(const struct sensor_reader *reader, const struct sensor *sensor,
		      const char *what, char text[NUMBER_SIZE])
{
	char path[sizeof(sensor->path) + 8];

	stpcpy(stpcpy(path, sensor->path), what);
	batch_check(&reader->out->batch, file_read_line(reader->hwmons, path, text, NUMBER_SIZE));
}

static double read_celsius(const struct sensor_reader *reader, const struct sensor *sensor,
			   const char *what)
{
	char text[NUMBER_SIZE];
	const char *at = text;
	int64_t thousandths;

	read_file(reader, sensor, what, text);
	if (!text_take_i64(&at, &thousandths) || *at || !thousandths ||
	    imaxabs(thousandths) > INT64_C(1000) * HOTTEST_CELSIUS)
		return NAN;
	return (double)thousandths / 1000;
}

static double read_limit(const struct sensor_reader *reader, const struct sensor *sensor)
{
	const struct sensor *known =
		reader->previous ? find_keyed(&reader->previous->sensors, sensor->key) : NULL;

	/* Near the limit it is read again: the transceiver may be another by now. */
	if (known && sensor->celsius < known->critical_celsius - 10)
		return known->critical_celsius;

	double limit = reader->config->judges_health ? read_celsius(reader, sensor, "_crit") : NAN;

	return limit >= LOWEST_LIMIT_CELSIUS ? limit : NAN;
}

static void read_sensor(const struct sensor_reader *reader, struct sensor sensor)
{
	sensor.celsius = read_celsius(reader, &sensor, "_input");
	if (isnan(sensor.celsius)) {
		reader->out->has_lost_one = true;
		return;
	}
	sensor.critical_celsius = read_limit(reader, &sensor);
	arena_add(&reader->out->batch.arena, &reader->out->sensors, sensor);
}

static int try_file(void *context, const char *file)
{
	const struct sensor_reader *reader = context;
	struct sensor sensor = { 0 };
	char label[NUMBER_SIZE];
	uint64_t channel;

	if (!text_take(&file, "temp") || !text_take_u64(&file, &channel) ||
	    strcmp(file, "_input") != 0)
		return 0;
	snprintf(sensor.path, sizeof(sensor.path), "%.32s/temp%" PRIu64, reader->name, channel);
	read_file(reader, &sensor, "_label", label);
	sensor.key = hash_text(sensor.path);
	sensor.is_module = strncasecmp(label, "module", strlen("module")) == 0;
	if (reader->config->wanted[sensor.is_module ? DEVICE_MODULE_TEMPERATURE_CELSIUS
						    : DEVICE_TEMPERATURE_CELSIUS])
		read_sensor(reader, sensor);
	return 0;
}

static int search_hwmon(void *context, const char *name)
{
	struct sensor_reader *reader = context;

	reader->name = name;
	batch_check(&reader->out->batch, dir_list(reader->hwmons, name, try_file, reader));
	return 0;
}

/* A driver makes its sensors when it loads, so they are searched for only until found. */
static void read_sensors(struct sensor_reader *reader, bool is_live)
{
	const struct sensors_batch *previous = reader->previous;
	struct sensors_batch *out = reader->out;

	if (is_live && previous && previous->sensors.count && !previous->has_lost_one) {
		vec_each(sensor, &previous->sensors)
			read_sensor(reader, *sensor);
	} else {
		batch_check(&out->batch, dir_list(reader->hwmons, ".", search_hwmon, reader));
	}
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
	read_sensors(&reader, in->device.is_live);
	fd_close(reader.hwmons);
	vec_sort(&reader.out->sensors, compare_keys);
	vec_each(sensor, &reader.out->sensors)
		entity_raise_gauge(device,
				   sensor->is_module ? DEVICE_MODULE_TEMPERATURE_CELSIUS
						     : DEVICE_TEMPERATURE_CELSIUS,
				   sensor->celsius);
	return 0;
}

static bool wants_sensors(const struct config *config)
{
	return config_wants(config, DEVICE_TEMPERATURE_CELSIUS, DEVICE_MODULE_TEMPERATURE_CELSIUS);
}

const struct collector sensors_collector = {
	.name = "its temperatures",
	.per = PER_DEVICE,
	.cadence = CADENCE_SLOW,
	.after = &ports_collector,
	.batch_size = sizeof(struct sensors_batch),
	.is_wanted = wants_sensors,
	.collect = collect_sensors,
};
