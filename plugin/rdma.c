/*
 * The collectd plugin. It keeps to the calls that collectd 5.8 had, and it is the only file that
 * sees collectd's headers.
 */
#include <daemon/plugin.h>

#include "config/config_file.h"
#include "config/options.h"
#include "monitor.h"

/* collectd loads a plugin once, and never runs two of these callbacks at a time. */
static struct config config;
static struct monitor *monitor;
static bool is_short_of_memory;

static const char *text_of(const oconfig_value_t *value, char number[NUMBER_SIZE])
{
	if (value->type == OCONFIG_TYPE_STRING)
		return value->value.string;
	if (value->type == OCONFIG_TYPE_BOOLEAN)
		return value->value.boolean ? "true" : "false";
	text_put_real(number, value->value.number);
	return number;
}

__attribute__((format(printf, 1, 2))) static bool complain(const char *format, ...)
{
	char text[2 * MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	ERROR("rdma plugin: %s", text);
	return false;
}

static void configure_line(const oconfig_item_t *item)
{
	char error[MESSAGE_SIZE], number[NUMBER_SIZE];
	/* A block in place of a line has no value. */
	const struct option_row *option = option_for_line(
		item->key, item->children_num ? 0 : (size_t)item->values_num, error);

	if (!option)
		complain("%s. The line is ignored", error);
	for (int i = 0; option && i < item->values_num; i++)
		if (option_set(&config, option, option->key, text_of(&item->values[i], number),
			       error))
			complain("%s. The value is ignored", error);
}

/* Failing would stop the whole daemon, and a typing mistake should cost only its own line. */
static int configure(oconfig_item_t *block)
{
	for (int i = 0; i < block->children_num; i++)
		configure_line(&block->children[i]);
	return 0;
}

static void dispatch_readings(const struct entity *entity, enum metric_kind kind,
			      value_list_t *list)
{
	bool is_named = false;

	vec_each(reading, &entity->readings) {
		if (reading->metric->kind != kind)
			continue;
		if (!is_named) {
			struct series series;

			series_of(entity, kind, &series);
			text_copy(list->plugin, sizeof(list->plugin), series.plugin);
			text_copy(list->plugin_instance, sizeof(list->plugin_instance),
				  series.instance);
			text_copy(list->type, sizeof(list->type), series.type);
			is_named = true;
		}
		text_copy(list->type_instance, sizeof(list->type_instance), reading->metric->ident);
		list->time = NS_TO_CDTIME_T(reading->time_ns);
		if (kind == METRIC_COUNTER)
			list->values->derive = series_signed_total(reading);
		else
			list->values->gauge = reading->value;
		plugin_dispatch_values(list);
	}
}

static void notify(const struct event *event, cdtime_t time)
{
	static const int severities[] = { [SEVERITY_OKAY] = NOTIF_OKAY,
					  [SEVERITY_WARNING] = NOTIF_WARNING,
					  [SEVERITY_FAILURE] = NOTIF_FAILURE };
	notification_t notification = { .severity = severities[event->severity], .time = time };
	struct series series;

	series_of(event->entity, event->metric->kind, &series);
	text_copy(notification.message, sizeof(notification.message), event->text);
	text_copy(notification.host, sizeof(notification.host), hostname_g);
	text_copy(notification.plugin, sizeof(notification.plugin), series.plugin);
	text_copy(notification.plugin_instance, sizeof(notification.plugin_instance),
		  series.instance);
	text_copy(notification.type, sizeof(notification.type), series.type);
	text_copy(notification.type_instance, sizeof(notification.type_instance),
		  event->metric->ident);
	plugin_dispatch_notification(&notification);
}

static void dispatch(const struct snapshot *snapshot)
{
	/* collectd is usually built without its debug level. */
	static const int levels[] = {
		[NOTE_FAULT] = LOG_WARNING, [NOTE_CLEARED] = LOG_NOTICE, [NOTE_DEBUG] = LOG_INFO
	};
	value_t value;
	value_list_t list = { .values = &value,
			      .values_len = 1,
			      .interval = plugin_get_interval() };

	text_copy(list.host, sizeof(list.host), hostname_g);
	vec_each(message, &snapshot->messages)
		plugin_log(levels[message->kind], "rdma plugin: %s", message->text);
	vec_each(entity, &snapshot->entities) {
		dispatch_readings(*entity, METRIC_COUNTER, &list);
		dispatch_readings(*entity, METRIC_GAUGE, &list);
	}
	vec_each(event, &snapshot->events)
		notify(event, NS_TO_CDTIME_T(snapshot->time_ns));
}

/* Always succeeds: after a failure collectd would double the interval, up to a day. */
static int read_values(void)
{
	const struct snapshot *snapshot;

	/* After a suspension or a step of the clock, collectd reads twice in a row. */
	if (!monitor || monitor_is_too_soon(monitor, now_ns()))
		return 0;

	bool failed = monitor_poll(monitor, false, &snapshot);

	if (failed != is_short_of_memory)
		WARNING("rdma plugin: %sout of memory, so polls are lost",
			failed ? "" : "cleared: ");
	is_short_of_memory = failed;
	if (!failed)
		dispatch(snapshot);
	return 0;
}

/*
 * The daemon's DATA_MAX_NAME_LEN, which shapes every struct that we hand to it. A type's name is
 * padded with zeros to that length, and the count of its sources follows, which is not 0.
 */
static size_t daemons_name_length(void)
{
	const char *type = (const char *)plugin_get_ds("gauge");
	size_t length = strlen("gauge");

	if (!type)
		return offsetof(data_set_t, ds_num);
	while (!type[length])
		length++;
	return length - length % sizeof(size_t);
}

/* Threads must start here: those from before the daemon's fork would not survive it. */
static int start(void)
{
	if (monitor)
		return 0;
	if (daemons_name_length() != offsetof(data_set_t, ds_num)) {
		ERROR("rdma plugin: cannot start: this collectd has a DATA_MAX_NAME_LEN of %zu, "
		      "but the plugin was built for %d. Build it again with this "
		      "collectd's headers",
		      daemons_name_length(), DATA_MAX_NAME_LEN);
		return -EINVAL;
	}
	config_file_load(&config, complain);
	config.interval_ns = CDTIME_T_TO_NS(plugin_get_interval());
	config_finish(&config, false);

	int err = monitor_new(&config, &monitor);

	if (err)
		ERROR("rdma plugin: cannot start: %s", error_text(err));
	else
		INFO("rdma plugin: version %s polls every %g s. Only the first LoadPlugin rdma can "
		     "set that, with Interval in its block",
		     RDMA_VERSION, ns_to_seconds(monitor_config(monitor)->interval_ns));
	return err;
}

static int stop(void)
{
	if (!monitor_free(monitor))
		WARNING("rdma plugin: a thread is stuck in the kernel, and is left behind");
	monitor = NULL;
	config_free(&config);
	return 0;
}

__attribute__((visibility("default"))) void module_register(void);

void module_register(void)
{
	plugin_register_complex_config("rdma", configure);
	plugin_register_init("rdma", start);
	plugin_register_read("rdma", read_values);
	plugin_register_shutdown("rdma", stop);
}
