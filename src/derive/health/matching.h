/* Which record belongs to which device, and what has become of the adapters that are not listed. */
#pragma once

#include "derive/health/records.h"

/* Brings the records up to date with a poll. */
void records_match(struct records *records, struct arena *arena, const struct poll_state *poll,
		   const struct usage *usage);
