#include "tables/rules.h"

#include <string.h>

#define GAUGE(name)                                                                                \
	{                                                                                          \
		name, name, sizeof(name) - 1, "", "", METRIC_COUNT, METRIC_GAUGE,                  \
			.flags = LEAN | FINDING                                                    \
	}

const struct rule rules[RULE_COUNT] = {
#define RULE(name, subjects, flags, notified_as, ...)                                              \
	{ #name,                                                                                   \
	  subjects,                                                                                \
	  flags,                                                                                   \
	  notified_as,                                                                             \
	  (const unsigned[]){ __VA_ARGS__, NO_INPUT },                                             \
	  GAUGE("health_" #name) },
#include "tables/rules.def"
#undef RULE
};

const struct rule *rule_find(const char *name)
{
	for (const struct rule *rule = rules; rule < rules + RULE_COUNT; rule++)
		if (strcmp(rule->name, name) == 0)
			return rule;
	return NULL;
}
