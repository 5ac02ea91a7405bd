/*
 * The notification for a device whose QPs give up: who was on it, and whom they talked to. A job
 * often exits before the poll that sees the counter, so the poll before is remembered.
 */
#pragma once

#include "derive/alerts/alerts.h"
#include "derive/owners/usage.h"

/* All zeros is a start without a past. */
struct retry_watches {
	TABLE(struct retry_watch) devices;
	uint64_t poll;
};

void derive_retries(struct snapshot *snapshot, const struct usage *usage,
		    struct retry_watches *watches, struct alerts *alerts);
void retry_watches_free(struct retry_watches *watches);
