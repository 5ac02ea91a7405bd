/*
 * The one life cycle of notifications and of the log's faults. In each poll, callers say what holds
 * now. An alert is sent when it opens and when it gets worse, and is closed by the first poll in
 * which nobody raises or keeps it.
 */
#pragma once

#include "snapshot.h"

/* What an alert is about. It may have left the snapshot. */
struct alert_target {
	enum entity_kind kind;
	enum grouping grouping;
	const char *keys[2]; /* as an entity's */
};

struct condition {
	enum severity severity;
	const struct metric *metric; /* its identifier; NULL for a log's fault, known by its text */
	const char *name;	     /* such as "down"; it must outlast the alert */
	const char *text;
	const char *okay_text; /* NULL for "TARGET: cleared: NAME" */
	unsigned delay_polls;  /* it opens only once it has held for this many further polls */
	unsigned calm_polls;   /* and closes only after this many further polls without it */
	bool may_waver;	       /* if it returns soon after its OKAY, the next OKAY waits */
};

/* All zeros is a start without alerts. */
struct alerts {
	TABLE(struct alert) all;
	uint64_t poll; /* counts the snapshots that were delivered */
};

/* Such as "mlx5_0:1", "job 4711" or "this host". */
const char *alert_target_name(struct arena *arena, const struct alert_target *target);
/* Copies what it needs. When memory is short it sets arena->failed. */
void alert_raise(struct alerts *alerts, struct arena *arena, const struct alert_target *target,
		 struct condition condition);
/* The target's alerts of this name stand if they are open: their cause is not seen to be gone. */
void alert_keep(struct alerts *alerts, const struct alert_target *target, const char *name);
/* Adds what is due to the snapshot. Call it last: what a lost snapshot held comes with the next. */
void alerts_send(struct alerts *alerts, struct snapshot *snapshot);
void alerts_free(struct alerts *alerts);
