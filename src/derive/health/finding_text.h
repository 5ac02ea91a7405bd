/* Puts a finding in words: what is wrong, what to do, where the port is, and since when. */
#pragma once

#include "derive/alerts/alerts.h"
#include "derive/health/rules/health_ctx.h"

/* The result lives in the snapshot's arena. */
struct finding finding_describe(const struct health_ctx *ctx, const struct alert_target *target,
				const struct finding_record *record);
