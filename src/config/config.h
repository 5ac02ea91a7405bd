/*
 * What the user asked for. All zeros is a config with nothing said; config/options.h fills it and
 * config_finish() adds the defaults. After that it is read-only, and any thread may ask it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "config/expectations.h"
#include "config/pattern.h"
#include "tables/rules.h"

enum grouping {
	BY_PID,
	BY_NAME,
	BY_USER,
	BY_JOB,
	BY_POD,
	BY_CGROUP,
	BY_NAMESPACE,
	GROUPING_COUNT
};

extern const char *const grouping_names[GROUPING_COUNT];

enum choice {
	UNSAID,
	NO,
	YES
};

enum gpu_source {
	GPU_UNSAID,
	GPU_ATOPGPUD,
	GPU_NVML,
	GPU_AMDGPU
};

/* An option of the core as it was given. */
struct setting {
	const struct option_row *option;
	char *value;
};

struct config {
	VEC(struct setting) settings; /* in their order, so that they can be applied again */
	char *file;		      /* NULL is the node's own */

	struct patterns devices, excluded_devices;
	struct patterns metrics, excluded_metrics;
	bool ignore_selected; /* of the devices */
	unsigned preset;      /* selects the metrics that have one of these flags; 0 is all */

	unsigned groupings; /* a bit for each enum grouping */
	bool groupings_said;
	bool packet_shares;
	enum choice group_devices;
	size_t max_groups;
	struct patterns ignored_owners;

	uint64_t interval_ns; /* the front end's, which it sets itself */
	uint64_t deadline_ns;
	uint64_t qp_interval_ns;
	uint64_t peak_interval_ns; /* 0 is off */
	uint64_t slow_interval_ns; /* config_finish() makes it a whole number of intervals */

	enum choice gpu;
	enum gpu_source gpu_source;
	char *gpu_address;

	bool sysfs_only;
	char *root; /* NULL is "/" */

	struct expectations expected;
	struct patterns ignored_findings;
	bool judges_health; /* a front end may insist; else it follows from the selection */
	bool drains;	    /* the verdict keeps a node out of service */
	bool remembers;	    /* a single run hands its state on to the next */

	bool debug;
	bool list_qps; /* report each QP as an entity */
	bool check;    /* explain what the host offers */

	/* Set by config_finish(). */
	bool detailed;
	bool wants_owners;	/* something needs the lists of resources */
	bool wants_qp_counters; /* the selection may match a counter of a QP counter set */
	bool wanted[METRIC_COUNT];
	bool is_rule_input[INPUT_COUNT];
	bool is_only_input[METRIC_COUNT]; /* of a rule or a group, and left out of reports */
	unsigned wanted_scopes;		  /* a bit for each scope that has a wanted metric */
};

/*
 * @detailed is for output that people or scripts read, not a time-series store: it describes each
 * process, groups by pid by default, and has no cap on groups.
 */
void config_finish(struct config *config, bool detailed);
void config_free(struct config *config);

/* Is any of these metric ids selected? */
#define config_wants(config, ...)                                                                  \
	config_wants_list(config, (const enum metric_id[]){ __VA_ARGS__, METRIC_COUNT })
bool config_wants_list(const struct config *config, const enum metric_id *ids);
#define config_wants_scope(config, scope) (((config)->wanted_scopes >> (scope)&1) != 0)
#define config_wants_packet_shares(config)                                                         \
	config_wants(config, GROUP_SQ_PKTS, GROUP_RQ_PKTS, GROUP_PACKET_SHARE_PERCENT)
/* Is a name selected? @flags are its metric's, for the preset. */
bool config_selects(const struct config *config, const char *name, unsigned flags);

/* False rules a device out. True is final unless config_names_ports(): then its ports decide. */
bool config_may_want_device(const struct config *config, const char *device);
bool config_names_ports(const struct config *config);
bool config_wants_port(const struct config *config, const char *device, unsigned port);

static inline bool config_reports(const struct config *config, enum metric_id id)
{
	return config->wanted[id] && !config->is_only_input[id];
}

static inline bool config_groups_by(const struct config *config, enum grouping grouping)
{
	return config->groupings >> grouping & 1;
}
