/* The gauges health_RULE: a finding's severity while it stands, and 0 once as it clears. */
#pragma once

#include "derive/health/records.h"

struct shown_finding {
	const struct rule *rule;
	char device[DEVICE_NAME_SIZE]; /* empty for the host */
	char port[NUMBER_SIZE];	       /* empty for a device */
};

/* Those of the last snapshot. All zeros is none. */
NAMED_VEC(shown_findings, struct shown_finding);

/* Counts the findings that an earlier run has handed on as shown. Returns 0 or -ENOMEM. */
int finding_gauges_recall(struct shown_findings *shown, const struct records *records);
/* Call it last, since it adds an entity for each subject that has left. */
void derive_finding_gauges(struct snapshot *snapshot, const struct config *config,
			   struct shown_findings *shown);
