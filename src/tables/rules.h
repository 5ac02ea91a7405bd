/* The health rules of tables/rules.def. docs/health.md gives them in words. */
#pragma once

#include <stdbool.h>

#include "tables/metrics.h"

enum rule_subject {
	OF_PORT = 1,
	OF_DEVICE = 2,
	OF_HOST = 4
};

enum rule_flag {
	LASTS = 1,	 /* it judges events, so a finding outlasts its last evidence */
	HARMS_JOBS = 2,	 /* even a warning is a fault of the node in a job's report */
	FOR_VIRTUAL = 4, /* it also judges virtual functions, rxe and siw */
	WHEN_GONE = 8,	 /* it also judges an adapter that has left */
	MAY_WAVER = 16,	 /* see struct condition */
	BY_COUNTER = 32, /* it is notified under the name of each counter at its ceiling */
	DAMAGE = 64 |
		 LASTS, /* a critical finding is remembered for a day, or until it is forgiven */
};

/* An input is a metric's id, or one of the standard counters of link errors. */
#define LINK_INPUT(error) (METRIC_COUNT + (unsigned)(error))
#define NO_INPUT LINK_INPUT(NO_LINK_ERROR)
#define INPUT_COUNT LINK_INPUT(LINK_ERRORS)

/* Symbol errors or damaged packets, an hour, that are no fault. */
#define TOLERATED_LINK_ERRORS 10

/* A rule is notified under health_NAME, or under the metric whose change it reports. */
#define OWN_GAUGE METRIC_COUNT

enum rule_id {
#define RULE(name, ...) RULE_##name,
#include "tables/rules.def"
#undef RULE
	RULE_COUNT
};

struct rule {
	const char *name;
	unsigned subjects, flags;
	enum metric_id notified_as;
	const unsigned *inputs; /* end in NO_INPUT */
	struct metric gauge;	/* health_NAME */
};

extern const struct rule rules[RULE_COUNT];

/* NO_INPUT for a kernel counter that no rule can judge. */
static inline unsigned input_of(const struct metric *metric)
{
	return metric->id < METRIC_COUNT ? metric->id : LINK_INPUT(metric->link_error);
}

static inline const char *input_name(unsigned input)
{
	return input < METRIC_COUNT ? metrics[input].name : link_error_names[input - METRIC_COUNT];
}

static inline bool rule_has_input(const struct rule *rule, unsigned input)
{
	for (const unsigned *each = rule->inputs; *each != NO_INPUT; each++)
		if (*each == input)
			return true;
	return false;
}

/* NULL for an unknown name. */
const struct rule *rule_find(const char *name);
