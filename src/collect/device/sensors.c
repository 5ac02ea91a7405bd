#include "collect/device/sensors.h"

#include <inttypes.h>
#include <strings.h>

#include "collect/line.h"
#include "collect/port/ports.h"
#include "kernel/file.h"

/* Sensors without a value or a limit give 0, or all ones. */
#define HOTTEST_CELSIUS 200
#define LOWEST_LIMIT_CELSIUS 40
/* mlx5 labels a sensor that has no name with its number, and numbers the modules from here. */
#define FIRST_MODULE_SENSOR 64

struct sensor_reader {
	const struct input *in;
	struct sensors_batch *out;
	struct entity *device;
	int hwmons;	       /* the function's hwmon/ */
	const char *name;      /* of the directory in it that is being searched */
	uint64_t channel;      /* of the sensor that is being read */
	enum metric_id metric; /* which that sensor feeds */
};

static struct line read_file(const struct sensor_reader *reader, const char *what)
{
	return line_read(&reader->out->batch, reader->hwmons, "%s/temp%" PRIu64 "_%s", reader->name,
			 reader->channel, what);
}

/* Gives NAN for no value. hwmon's word for that is ENODATA; any other failure marks the metric. */
static double read_celsius(const struct sensor_reader *reader, const char *what)
{
	struct line line = read_file(reader, what);
	int64_t thousandths = 0;

	if (!line.err && (!text_take_i64(&line.text, &thousandths) || *line.text))
		line.err = -EBADMSG;
	if (is_unreadable(line.err) && line.err != -ENODATA)
		entity_add_unreadable(reader->device, &metrics[reader->metric]);
	if (line.err || !thousandths || imaxabs(thousandths) > INT64_C(1000) * HOTTEST_CELSIUS)
		return NAN;
	return (double)thousandths / 1000;
}

/* A limit costs a command too. Read it again only when near it: the module may be new. */
static double read_limit(const struct sensor_reader *reader, const struct sensor *sensor)
{
	const struct sensors_batch *previous = (const void *)reader->in->previous;
	const struct sensor *known = previous ? find_keyed(&previous->sensors, sensor->key) : NULL;

	if (known && sensor->celsius < known->critical_celsius - 10)
		return known->critical_celsius;

	double limit = reader->in->config->judges_health ? read_celsius(reader, "crit") : NAN;

	return limit >= LOWEST_LIMIT_CELSIUS ? limit : NAN;
}

static bool is_module(const char *label)
{
	uint64_t number;

	if (text_take(&label, "sensor"))
		return text_to_u64(label, &number) && number >= FIRST_MODULE_SENSOR;
	return strncasecmp(label, "module", strlen("module")) == 0;
}

static void read_sensor(struct sensor_reader *reader, const char *file)
{
	if (!text_take(&file, "temp") || !text_take_u64(&file, &reader->channel) ||
	    strcmp(file, "_input") != 0)
		return;

	struct sensor sensor = { hash_mix(hash_text(reader->name), reader->channel),
				 .is_module = is_module(read_file(reader, "label").text) };

	reader->metric =
		sensor.is_module ? DEVICE_MODULE_TEMPERATURE_CELSIUS : DEVICE_TEMPERATURE_CELSIUS;
	if (!reader->in->config->wanted[reader->metric])
		return;
	sensor.celsius = read_celsius(reader, "input");
	if (isnan(sensor.celsius))
		return;
	sensor.critical_celsius = read_limit(reader, &sensor);
	arena_add(&reader->out->batch.arena, &reader->out->sensors, sensor);
	entity_raise_gauge(reader->device, reader->metric, sensor.celsius);
}

/* Each value is a firmware command on mlx5, so none is read unless the device has just answered. */
static int collect_sensors(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	struct sensor_reader reader = { in, (struct sensors_batch *)out,
					.device = batch_entity(out, ENTITY_DEVICE) };

	(void)state;
	if (ports->is_gone || ports->is_failing)
		return COLLECT_UNCHANGED;
	reader.hwmons = env_open(in->env, CLASS_DIR "/%s/device/hwmon", in->device.name);
	listing_each(hwmon, dir_list(&out->arena, reader.hwmons, ".")) {
		reader.name = hwmon;
		listing_each(file, dir_list(&out->arena, reader.hwmons, hwmon))
			read_sensor(&reader, file);
	}
	fd_close(reader.hwmons);
	if (reader.device->unreadable.count)
		out->period_ns = cadence_ns(in->config, CADENCE_BRISK);
	vec_sort(&reader.out->sensors, compare_keys);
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
