#include "config/config.h"

#include "base/clock.h"
#include "tables/traits.h"

#define DEFAULT_MAX_GROUPS 100
#define DEFAULT_QP_INTERVAL_NS (60 * SECOND_NS)
#define DEFAULT_SLOW_INTERVAL_NS (60 * SECOND_NS)
#define SHORTEST_DEFAULT_DEADLINE_NS (500 * MS_NS)
#define LONGEST_DEFAULT_DEADLINE_NS (2 * SECOND_NS)

const char *const grouping_names[GROUPING_COUNT] = {
	[BY_PID] = "pid", [BY_NAME] = "name",	  [BY_USER] = "user",	       [BY_JOB] = "job",
	[BY_POD] = "pod", [BY_CGROUP] = "cgroup", [BY_NAMESPACE] = "namespace"
};

bool config_selects(const struct config *config, const char *name, unsigned flags)
{
	bool named = patterns_match(&config->metrics, name);
	bool by_default = config->preset ? flags & config->preset : !config->metrics.count;

	return !patterns_match(&config->excluded_metrics, name) && (named || by_default);
}

static bool is_switched_on(const struct config *config, const struct metric *metric)
{
	return !(metric->flags & INTERNAL) && (!(metric->flags & SINCE) || config->remembers) &&
	       (!(metric->flags & GPUS) || config->gpu == YES) &&
	       (!(metric->flags & PEAKS) || config->peak_interval_ns) &&
	       (!(metric->flags & SHARES) || config->packet_shares) &&
	       (!(metric->flags & OWNERS || metric->scope == SCOPE_GROUP) || config->groupings);
}

static bool may_want_qp_counters(const struct config *config)
{
	vec_each(item, &config->metrics) {
		const struct metric *ours = metric_find((*item)->text);

		if (ours ? ours->scope == SCOPE_COMMON : !trait_standard((*item)->text))
			return true;
	}
	return !config->metrics.count && !config->preset;
}

/* A metric that others are made from is read even if it is not selected, unless it is excluded. */
static void want_input(struct config *config, unsigned input)
{
	if (input >= METRIC_COUNT || config->wanted[input] ||
	    patterns_match(&config->excluded_metrics, metrics[input].name))
		return;
	config->wanted[input] = config->is_only_input[input] = true;
	config->wanted_scopes |= 1U << metrics[input].scope;
}

/* Rounds down to whole polls, but not for the last bit that collectd's clock has added. */
static void finish_slow_interval(struct config *config)
{
	uint64_t asked_ns =
		config->slow_interval_ns ? config->slow_interval_ns : DEFAULT_SLOW_INTERVAL_NS;

	config->slow_interval_ns =
		MAX((asked_ns + asked_ns / 1000) / config->interval_ns, 1) * config->interval_ns;
}

static void add_defaults(struct config *config, bool detailed)
{
	if (!config->groupings_said)
		config->groupings = 1U << (detailed ? BY_PID : BY_NAME);
	if (!config->group_devices)
		config->group_devices = config->preset ? NO : YES;
	if (!config->max_groups)
		config->max_groups = detailed ? SIZE_MAX : DEFAULT_MAX_GROUPS;
	if (!config->interval_ns)
		config->interval_ns = SECOND_NS;
	finish_slow_interval(config);
	if (!config->deadline_ns)
		config->deadline_ns =
			MIN(MAX(config->interval_ns / 2, SHORTEST_DEFAULT_DEADLINE_NS),
			    LONGEST_DEFAULT_DEADLINE_NS);
	if (!config->qp_interval_ns)
		config->qp_interval_ns = DEFAULT_QP_INTERVAL_NS;
	if (!config->gpu)
		config->gpu = config->gpu_address || config->gpu_source ? YES : NO;
	if (!config->gpu_source)
		config->gpu_source = GPU_ATOPGPUD;
}

/* Asks for every health_RULE, since that also marks the patterns that name one as matched. */
static bool selects_a_finding(const struct config *config)
{
	bool any = false;

	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		any |= config_selects(config, rules[id].gauge.name, rules[id].gauge.flags);
	return any && config->metrics.count;
}

static void want_inputs(struct config *config)
{
	for (enum rule_id id = 0; config->judges_health && id < RULE_COUNT; id++) {
		for (const unsigned *input = rules[id].inputs; *input != NO_INPUT; input++) {
			config->is_rule_input[*input] = true;
			want_input(config, *input);
		}
	}
	for (size_t i = 0; i < DISTRESS_SIGNS; i++)
		if (config->wanted[distress_signs[i].of_group])
			want_input(config, distress_signs[i].source);
}

void config_finish(struct config *config, bool detailed)
{
	config->detailed = detailed;
	add_defaults(config, detailed);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		config->wanted[id] = is_switched_on(config, &metrics[id]) &&
				     config_selects(config, metrics[id].name, metrics[id].flags);
		config->wanted_scopes |= (unsigned)config->wanted[id] << metrics[id].scope;
	}

	bool names_a_finding = selects_a_finding(config);

	config->judges_health |=
		!config->check &&
		(config->wanted[HOST_HEALTH] || config->expected.count ||
		 (names_a_finding && !patterns_match(&config->excluded_metrics, "health")));
	want_inputs(config);
	config->wants_qp_counters = config->groupings && may_want_qp_counters(config);
	config->wants_owners = config->list_qps || config->wanted[DEVICE_OWNERS_AGE_SECONDS] ||
			       config_wants_scope(config, SCOPE_GROUP) ||
			       config->wants_qp_counters ||
			       (config->judges_health && config->groupings);
}

void config_free(struct config *config)
{
	patterns_free(&config->devices);
	patterns_free(&config->excluded_devices);
	patterns_free(&config->metrics);
	patterns_free(&config->excluded_metrics);
	patterns_free(&config->ignored_findings);
	patterns_free(&config->ignored_owners);
	free(config->gpu_address);
	free(config->root);
	free(config->file);
	vec_each(setting, &config->settings)
		free(setting->value);
	vec_free(&config->settings);
	*config = (struct config){ 0 };
}

bool config_wants_list(const struct config *config, const enum metric_id *ids)
{
	while (*ids != METRIC_COUNT && !config->wanted[*ids])
		ids++;
	return *ids != METRIC_COUNT;
}

bool config_may_want_device(const struct config *config, const char *device)
{
	bool listed = patterns_match(&config->devices, device);

	if (patterns_match(&config->excluded_devices, device))
		return false;
	if (config->ignore_selected)
		return !listed;
	return listed || !config->devices.count || patterns_name_ports(&config->devices);
}

bool config_names_ports(const struct config *config)
{
	return patterns_name_ports(&config->devices) ||
	       patterns_name_ports(&config->excluded_devices);
}

bool config_wants_port(const struct config *config, const char *device, unsigned port)
{
	bool listed = patterns_match_port(&config->devices, device, port);

	if (patterns_match_port(&config->excluded_devices, device, port))
		return false;
	return config->ignore_selected ? !listed : listed || !config->devices.count;
}
