/* Asks the rules about one port, device or host, and passes on their findings and alerts. */
#pragma once

#include "derive/alerts/alerts.h"
#include "derive/health/rules/health_ctx.h"

/* One poll's way to a verdict. */
struct judgement {
	struct health_ctx ctx; /* without a subject */
	struct snapshot *snapshot;
	struct alerts *alerts;
};

enum health health_worse(enum health a, enum health b);
/* Notes why the verdict cannot be OK. Returns HEALTH_UNKNOWN. */
enum health judgement_doubt(const struct judgement *judgement, const char *why);
/* A NULL @port is the device, and a NULL @adapter the host. Returns the worst result. */
enum health judge_subject(const struct judgement *judgement, struct past *past,
			  const struct adapter_record *adapter, const struct port_record *port);
