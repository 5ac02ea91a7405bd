#include "config/options.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define FIELD(type, name) &value_##type, offsetof(struct config, name)

const struct option_row options[] = {
	{ "device", "Device", 'd', FORM_LIST, "PATTERN", FIELD(devices, devices),
	  "only these: DEV or DEV:PORT, a glob or /regex/" },
	{ "exclude-device", "ExcludeDevice", 'x', FORM_LIST, "PATTERN",
	  FIELD(devices, excluded_devices), "never open or query these" },
	{ NULL, "IgnoreSelected", 0, FORM_SINGLE, "BOOL", FIELD(boolean, ignore_selected),
	  "turn Device lines into exclusions" },
	{ "metric", "Metric", 'm', FORM_LIST, "PATTERN", FIELD(metrics, metrics),
	  "only these counters and gauges" },
	{ "exclude-metric", "ExcludeMetric", 0, FORM_LIST, "PATTERN",
	  FIELD(metrics, excluded_metrics), "leave these out" },
	{ "preset", "Preset", 0, FORM_SINGLE, "NAME", FIELD(preset, preset),
	  "all (default), or lean for large fleets" },
	{ "group-by", "GroupBy", 'g', FORM_LIST, "KEY", FIELD(groupings, groupings),
	  "pid, name, user, job, pod, namespace, cgroup or none" },
	{ "group-devices", "GroupDevices", 0, FORM_SINGLE, "BOOL", FIELD(choice, group_devices),
	  "also give each group's readings on each device" },
	{ "max-groups", "MaxGroups", 0, FORM_SINGLE, "N", FIELD(count, max_groups),
	  "sum the groups beyond N under _other" },
	{ "ignore-owner", "IgnoreOwner", 0, FORM_LIST, "PATTERN", FIELD(processes, ignored_owners),
	  "daemons that neither get nor block a job's bytes" },
	{ "packet-shares", "PacketShares", 0, FORM_SWITCH, NULL, FIELD(boolean, packet_shares),
	  "count each group's packets on a shared device" },
	{ "qp-interval", "QPInterval", 0, FORM_SINGLE, "TIME", FIELD(time, qp_interval_ns),
	  "dump an unchanged device this often (default: 60)" },
	{ "peak-interval", "PeakInterval", 0, FORM_SINGLE, "TIME",
	  FIELD(peak_interval, peak_interval_ns), "sample traffic this often, 10ms at the least" },
	{ "slow-interval", "SlowInterval", 0, FORM_SINGLE, "TIME", FIELD(time, slow_interval_ns),
	  "how often to read what stands still (default: 60s)" },
	{ "deadline", "Deadline", 0, FORM_SINGLE, "TIME", FIELD(time, deadline_ns),
	  "how long a device may take to answer" },
	{ "gpu", NULL, 0, FORM_OPTIONAL, "SOURCE", FIELD(gpu, gpu_source),
	  "join GPU figures from nvml, amdgpu or atopgpud (default), or from atopgpud at HOST:PORT "
	  "or @name" },
	{ NULL, "GPU", 0, FORM_SINGLE, "BOOL", FIELD(choice, gpu), "join GPU figures" },
	{ NULL, "GPUSource", 0, FORM_SINGLE, "NAME", FIELD(gpu_source, gpu_source),
	  "nvml, amdgpu or atopgpud (default)" },
	{ NULL, "GPUAddress", 0, FORM_SINGLE, "ADDRESS", FIELD(gpu_address, gpu_address),
	  "where atopgpud listens: HOST:PORT or @name" },
	{ "expect", "Expect", 0, FORM_LIST, "SPEC", FIELD(expectations, expected),
	  "the active ports that health needs, such as 8x400G" },
	{ "ignore-finding", "IgnoreFinding", 0, FORM_LIST, "PATTERN",
	  FIELD(findings, ignored_findings),
	  "accept a known fault: RULE, RULE@DEV or RULE@DEV:PORT" },
	{ "config", "ConfigFile", 0, FORM_SINGLE, "FILE", FIELD(text, file),
	  "read FILE in place of /etc/rdmastat.conf" },
	{ "root", "Root", 0, FORM_SINGLE, "DIR", FIELD(text, root),
	  "where sys/ and proc/ are (default: /)" },
	{ "source", "Source", 0, FORM_SINGLE, "NAME", FIELD(source, sysfs_only),
	  "auto (default), or sysfs to never open netlink" },
	{ "debug", "Debug", 0, FORM_SWITCH, NULL, FIELD(boolean, debug),
	  "log why each thing was or was not read" },
};

const size_t option_count = LENGTH(options);

const struct option_row *option_by_key(const char *key)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].key && strcasecmp(options[i].key, key) == 0)
			return &options[i];
	return NULL;
}

static void describe_unknown_key(const char *key, char error[MESSAGE_SIZE])
{
	const char *gap = " ";

	snprintf(error, MESSAGE_SIZE, "unknown key \"%.100s\"; expected one of", key);
	for (const struct option_row *option = options; option < options + option_count; option++) {
		size_t length = strlen(error);

		if (option->key) {
			snprintf(error + length, MESSAGE_SIZE - length, "%s%s", gap, option->key);
			gap = ", ";
		}
	}
}

const struct option_row *option_for_line(const char *key, size_t values, char error[MESSAGE_SIZE])
{
	const struct option_row *option = option_by_key(key);

	if (option && (values == 1 || (values && option->form == FORM_LIST)))
		return option;
	if (option)
		snprintf(error, MESSAGE_SIZE, "%s %s; expected %s", option->key,
			 values ? "takes one value" : "needs a value on its line",
			 option->type->allowed);
	else if (strcasecmp(key, "Interval") == 0)
		text_copy(error, MESSAGE_SIZE,
			  "Interval belongs in a <LoadPlugin rdma> block, or on rdmastat's command "
			  "line");
	else
		describe_unknown_key(key, error);
	return NULL;
}

static bool is_of_the_core(const struct option_row *option)
{
	return (uintptr_t)option - (uintptr_t)options < sizeof(options);
}

/* A front end's own rows point into its own struct, so only the core's are kept. */
static int parse_and_keep(struct config *config, const struct option_row *option, const char *text,
			  char why[MESSAGE_SIZE])
{
	struct setting setting = { option, strdup(text) };
	int err = setting.value ? vec_add(&config->settings, setting) : -ENOMEM;
	bool is_added = !err;

	err = err ? err : option->type->parse(config, (char *)config + option->offset, text, why);
	if (err || !is_of_the_core(option)) {
		config->settings.count -= is_added;
		free(setting.value);
	}
	return err;
}

/* Equal speeds add up, so an Expect that stands in both places would ask for twice the ports. */
static bool repeats_expectation(const struct setting *setting, const struct setting *earlier,
				size_t count)
{
	for (size_t i = 0; setting->option->type == &value_expectations && i < count; i++)
		if (earlier[i].option == setting->option &&
		    strcasecmp(earlier[i].value, setting->value) == 0)
			return true;
	return false;
}

int options_copy(struct config *to, const struct config *from)
{
	size_t earlier = to->settings.count;
	char why[MESSAGE_SIZE];
	int err = 0;

	vec_each(setting, &from->settings)
		if (!err && !repeats_expectation(setting, to->settings.at, earlier))
			err = parse_and_keep(to, setting->option, setting->value, why);
	return err;
}

int option_set(struct config *config, const struct option_row *option, const char *name,
	       const char *value, char error[MESSAGE_SIZE])
{
	/* --gpu may stand alone, and then means what the key GPU does. */
	option = !value && option->form == FORM_OPTIONAL ? option_by_key("GPU") : option;
	value = value ? value : "true";

	const struct value_type *type = option->type;
	char text[PATH_MAX], why[MESSAGE_SIZE] = "";
	int err = -EINVAL;

	/* Blanks and the CR of a Windows line end are no part of any value. */
	text_skip_blanks(&value);
	if (text_copy(text, sizeof(text), value)) {
		for (size_t end = strlen(text); end && strchr(" \t\r\n", text[end - 1]); end--)
			text[end - 1] = '\0';
		err = parse_and_keep(config, option, text, why);
	} else {
		text_copy(why, sizeof(why), "it is too long");
	}
	if (err == -ENOMEM)
		snprintf(error, MESSAGE_SIZE, "%s: out of memory", name);
	else if (err)
		snprintf(error, MESSAGE_SIZE, "%s: bad value \"%.200s\": %.200s%sexpected %s", name,
			 text, why, *why ? "; " : "", type->allowed);
	return err;
}
