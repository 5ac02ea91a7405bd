/*
 * Sums the owners by one grouping, so that the groups add up to each device's lists. It remembers
 * which groups are shown, their counters, and which have left and still need a final 0.
 */
#pragma once

#include "derive/owners/grouper.h"

void derive_groups(struct snapshot *snapshot, const struct config *config,
		   const struct usage *usage, enum grouping grouping, struct groups *groups);
void groups_free(struct groups *groups);
