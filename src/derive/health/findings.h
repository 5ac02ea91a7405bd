/* How long a finding stands and how grave it is, whatever its rule can tell in each poll. */
#pragma once

#include "derive/health/rules/health_ctx.h"

/* Takes a rule's result into @past. Returns the rule's finding if one stands now, else NULL. */
struct finding_record *finding_update(struct past *past, const struct health_ctx *ctx,
				      struct rule_result result);
